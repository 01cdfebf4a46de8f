import gymnasium as gym
import numpy as np
import pytest

from zoo import wrappers
from zoo.engine.envs.registry import register


class Counter(gym.Env):
    """Observes its step, pays 1, succeeds from step 2 and ends at step 5."""

    observation_space = gym.spaces.Box(0, 9, (1,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        self.steps, self.actions = 0, []
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        self.actions.append(float(action[0]))
        return (
            np.float32([self.steps]),
            1.0,
            self.steps == 5,
            False,
            {"is_success": self.steps >= 2},
        )

    def compute_reward(self, achieved_goal, desired_goal, info):
        return 1.0


def episode(env, seed=0):
    env.reset(seed=seed)
    steps = []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(np.float32([1])))
    return steps


def rewards(env):
    return [step[1] for step in episode(env)]


def test_frame_skip_sums_rewards_and_stops_at_the_end():
    assert rewards(wrappers.FrameSkip(Counter(), skip=2)) == [2, 2, 1]


def test_delayed_reward_is_paid_in_full():
    assert rewards(wrappers.DelayedRewardWrapper(Counter(), delay=3)) == [0, 0, 3, 0, 2]


def test_successes_in_a_row_truncate_and_the_offset_reaches_her():
    env = wrappers.TruncatedOnSuccessWrapper(Counter(), reward_offset=0.5, n_successes=2)
    assert rewards(env) == rewards(env) == [1.5] * 3
    assert env.compute_reward(None, None, None) == 1.5


def test_smoothing_starts_from_zero_in_each_episode():
    env = wrappers.ActionSmoothingWrapper(Counter(), smoothing_coef=0.5)
    episode(env), episode(env)
    assert env.unwrapped.actions[:3] == [0.5, 0.75, 0.875]


def test_action_noise_follows_the_seed_and_keeps_the_bounds():
    env = wrappers.ActionNoiseWrapper(Counter(), noise_std=0.5)
    first, again, other = (episode(env, seed) and env.unwrapped.actions for seed in (1, 1, 2))
    assert first == again != other
    assert max(first + other) == 1 > min(first + other)


def test_history_holds_observations_then_actions():
    env = wrappers.HistoryWrapper(Counter(), horizon=2)
    assert [step[0].tolist() for step in episode(env)[:2]] == [[0, 1, 0, 1], [1, 2, 1, 1]]
    assert env.reset()[0].tolist() == [0, 0, 0, 0]
    assert env.observation_space.low.tolist() == [0, 0, -1, -1]
    assert env.unwrapped.observation_space.shape == (1,)


def test_history_of_a_goal_env_keeps_its_goals():
    space = gym.spaces.Dict(observation=Counter.observation_space, goal=Counter.observation_space)
    goal_env = gym.wrappers.TransformObservation(
        Counter(), lambda o: {"observation": o, "goal": o}, space
    )
    env = wrappers.HistoryWrapperObsDict(goal_env, horizon=2)
    observation = episode(env)[1][0]
    assert {k: v.tolist() for k, v in observation.items()} == {
        "observation": [1, 2, 1, 1],
        "goal": [2],
    }
    assert observation in env.observation_space


@pytest.mark.parametrize(
    ("env_id", "hidden"), [("CartPoleNoVel-v1", [1, 3]), ("LunarLanderNoVel-v3", [2, 3, 5])]
)
def test_no_velocity_envs_hide_only_the_velocities(env_id, hidden):
    register(env_id, ())
    masked, whole = gym.make(env_id), gym.make(env_id.replace("NoVel", ""))
    expected = whole.reset(seed=3)[0]
    assert expected[hidden].all()
    expected[hidden] = 0
    assert masked.reset(seed=3)[0].tolist() == expected.tolist()
