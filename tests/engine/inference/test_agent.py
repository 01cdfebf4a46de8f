import copy

import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

import zoo
from tests.support.agents import stored_agent, train
from zoo.engine.envs.factory import wrap

HER = {"learning_starts": 110, "buffer_size": 500}
LSTM = {"n_envs": 1, "n_steps": 32, "batch_size": 32, "n_epochs": 1}


@pytest.mark.parametrize(
    ("algo", "env", "params", "steps"),
    [
        ("ppo", "CartPole-v1", {"normalize": True, "frame_stack": 3}, 128),
        ("sac", "Pendulum-v1", {"normalize": True, "frame_stack": 2}, 110),
        ("sac", "FetchReach-v4", HER, 116),
        ("ppo_lstm", "PendulumNoVel-v1", LSTM, 32),
        ("sac", "CarRacing-v3", {"n_envs": 1, "buffer_size": 10, "train_freq": 1}, 2),
        ("ppo", "CarRacing-v3", {"n_envs": 1, "n_steps": 4, "batch_size": 4}, 4),
    ],
)
def test_raw_observations_give_the_actions_of_sb3s_own_wrappers(algo, env, params, steps):
    agent = zoo.load(train(algo, env, params=params, n_timesteps=steps).agent)
    raw = DummyVecEnv([lambda: agent.make_env(max_episode_steps=8)])
    stacked = wrap(
        DummyVecEnv([lambda: agent.make_env(max_episode_steps=8)]), agent.spec.vec_env_wrappers
    )
    normalizer = agent.preprocessing.normalizer
    if normalizer.norm_obs:
        layer = stacked if hasattr(type(stacked), "normalize_obs") else stacked.venv
        layer.obs_rms, layer.training = copy.deepcopy(normalizer.obs_rms), False
    raw.seed(0), stacked.seed(0)
    seen, prepared, ours, theirs, starts = (
        raw.reset(),
        stacked.reset(),
        None,
        None,
        np.ones(1, bool),
    )
    for _ in range(11):
        action, ours = agent.predict(seen, ours, starts)
        expected, theirs = agent.model.predict(prepared, theirs, starts, deterministic=True)
        assert np.array_equal(action, expected)
        seen, (prepared, _, starts, _) = raw.step(action)[0], stacked.step(action)


def test_one_observation_gives_one_action_and_a_batch_a_batch():
    agent = zoo.load(stored_agent())
    action, state = agent.predict([1.0, 0.0, 0.5])
    batch, _ = agent.predict([[1.0, 0.0, 0.5], [0.0, 1.0, 0.0]])
    assert (action.shape, state, batch.shape) == ((1,), None, (2, 1))
    assert batch[0] == pytest.approx(action)


@pytest.mark.parametrize(
    "observation", [[1.0, 2.0], [[[1.0, 2.0, 3.0]]], "abc", [1, 2, np.nan], {}]
)
def test_a_wrong_observation_is_refused(observation):
    with pytest.raises(zoo.BadInput, match="takes"):
        zoo.load(stored_agent()).predict(observation)


def test_sb3s_own_evaluation_takes_an_agent():
    folder = stored_agent()
    agent = zoo.load(folder)
    env = DummyVecEnv([agent.make_env])
    env.seed(7)
    score, _ = evaluate_policy(agent, env, n_eval_episodes=1)
    assert score == pytest.approx(zoo.evaluate(folder, episodes=1, seed=7).mean_reward, rel=1e-3)


def test_loading_leaves_the_callers_generators_alone():
    np.random.seed(1)
    zoo.load(stored_agent())
    assert np.random.random() == np.random.RandomState(1).random()


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_a_loaded_gsde_agent_samples_with_the_noise_that_it_learned(algo):
    settings = {"net_arch": [256], "log_std_init": 0}
    values = {
        "use_sde": True,
        "policy_kwargs": settings,
        "callback": "tests.support.stops.ShrinksNoise",
    }
    agent = zoo.load(train(algo, "Pendulum-v1", params=values).agent)
    actor = getattr(agent.model.policy, "actor", agent.model.policy)
    noise = actor.action_dist.exploration_mat
    assert noise.std().item() == pytest.approx(0.01, rel=0.2)
    observation = np.array([1, 0, 0], np.float32)
    first, same, other = (
        agent.predict(observation, episode_start=start, deterministic=False)[0]
        for start in (False, False, True)
    )
    assert first == same != other
