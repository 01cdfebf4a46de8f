from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.agent.foreign.file_names import env_in_name, env_in_path
from zoo.spec.config import catalogue_envs

ENVS = [*sorted(catalogue_envs()), "PongNoFrameskip-v4", "Taxi-v3", "MyGrid-v0", "highway-fast-v0"]


@given(
    env=st.sampled_from(ENVS),
    before=st.sampled_from(["", "ppo_", "PPO-", "ppo_lstm-", "best_model_", "2024 a2c.", "qrdqn-"]),
    after=st.sampled_from(["", ".zip", "_100000_steps", "-ppo", " (1)", "_seed1_v2"]),
)
def test_an_id_is_found_however_it_is_joined(env, before, after):
    assert env_in_name(before + env + after) == (env, env)


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("ppo_cartpole_v1", "CartPole-v1"),
        ("PPOCartPolev1", "CartPole-v1"),
        ("dqn-lunar-lander-v2", "LunarLander-v2"),
        ("my-first-CartPole-v0", "CartPole-v0"),
        ("dqn_ALE-Breakout-v5", "ALE/Breakout-v5"),
        ("dqn_ALE_Pong_v5", "ALE/Pong-v5"),
        ("MiniGrid-Empty-8x8-v0_ppo", "MiniGrid-Empty-8x8-v0"),
        ("model-v2_Pendulum-v1", "Pendulum-v1"),
        ("ppo_MyCartPole-v1", "MyCartPole-v1"),
        *((name, None) for name in ("model", "model-v2", "ppo-v1", "ppo_final_v3", "ppo_cartpole")),
    ],
)
def test_other_spellings(name, env):
    found = env_in_name(name)
    assert (found and found.env) == env


def test_the_nearest_name_wins():
    assert env_in_path(Path("Acrobot-v1/CartPole-v1/ppo/1/model.zip")).env == "CartPole-v1"
    assert env_in_path(Path("CartPole-v1/Acrobot-v1.zip")).env == "Acrobot-v1"
    assert env_in_path(Path("CartPole-v1/a/b/c/model.zip")) is None
