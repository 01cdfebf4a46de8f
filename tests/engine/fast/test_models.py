"""A fast model is an SB3 model: all its state is where SB3 keeps it."""

import copy
import threading

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

from tests.support import fast_twins as twins
from tests.support.fast_twins import assert_same_bits, make_model, trained
from zoo.engine.fast import threads
from zoo.engine.fast.base import FastAlgorithm
from zoo.engine.fast.coverage import ALGORITHMS
from zoo.errors import BadInput, RunFailed

JOBS = [
    *[(algo, {}) for algo in ALGORITHMS],
    ("ppo", {"actions": spaces.MultiDiscrete([2, 3]), "observed": spaces.Discrete(4)}),
    ("ppo", {"use_sde": True, "n_envs": 2}),
    ("a2c", {"policy_kwargs": {"optimizer_class": RMSpropTFLike}}),
    ("dqn", {"batch_size": 300, "gradient_steps": 3}),
    ("tqc", {"use_sde": True, "observed": twins.goal_space()}),
]
each_job = pytest.mark.parametrize(("algo", "settings"), JOBS)


@each_job
@pytest.mark.parametrize("deterministic", [True, False])
def test_predict_agrees_with_sb3s_for_batches_and_single_observations(
    algo, settings, deterministic
):
    model = trained("fast", algo, **settings)
    model.exploration_rate = 0.5

    def actions(predict, observation):
        model.set_random_seed(0)
        return np.array([predict(observation, deterministic=deterministic)[0] for _ in range(6)])

    for observation in model.env.reset(), model.observation_space.sample():
        expected = actions(super(FastAlgorithm, model).predict, observation)
        np.testing.assert_allclose(
            actions(model.predict, observation), expected, atol=1e-5, strict=True
        )


class Meddler(BaseCallback):
    """Predicts in each step, and between iterations moves every tensor to new memory."""

    def _on_step(self):
        self.model.predict(self.locals["new_obs"], deterministic=True)
        return True

    def _on_rollout_end(self):
        self.model.set_parameters(copy.deepcopy(self.model.get_parameters()))
        for parameter in self.model.policy.parameters():
            old, parameter.data = parameter.data, parameter.data.clone()
            old.fill_(np.nan)


@each_job
def test_predicting_and_reloading_during_training_change_no_bit(algo, settings):
    assert_same_bits(
        trained("fast", algo, 96, Meddler(), **settings), trained("fast", algo, 96, **settings)
    )


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "sac", "td3"])
def test_a_saved_model_goes_on_training_alike_in_either_engine(algo):
    first = trained("fast", algo)
    first.save("model.zip")
    changes = []
    for cls in type(first), twins.stock_class(algo):
        model = cls.load("model.zip", twins.make_env(actions=first.action_space))
        assert_same_bits(model, first)
        before, after = twins.weights(model), twins.weights(model.learn(48))
        changes.append(np.concatenate([(after[key] - before[key]).ravel() for key in before]))
    assert np.abs(changes[1]).max() > 1e-4
    np.testing.assert_allclose(*changes, atol=2e-6)


@pytest.fixture
def set_threads(monkeypatch):
    monkeypatch.setattr(threads, "_MIN_WORK_FOR_THREAD", 0)
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@each_job
def test_a_second_thread_changes_no_bit(algo, settings, set_threads):
    models = []
    for count in 1, 2:
        set_threads(1)  # torch's own initialisation is not under test.
        model = make_model("fast", algo, **settings)
        set_threads(count)
        models.append(model.learn(96))
    assert_same_bits(*models)


def test_an_error_on_the_second_thread_reaches_the_caller(set_threads):
    set_threads(2)
    started = threading.Event()

    def fail():
        started.set()
        raise KeyError(threading.current_thread().name)

    with pytest.raises(KeyError, match="zoo-fast"):
        threads.in_parallel(1, lambda: started.wait(30), fail)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_a_nan_reward_stops_training_with_its_cause(algo):
    class Spoiler(BaseCallback):
        def _on_step(self):
            self.locals["rewards"][:] = np.nan
            return True

    with pytest.raises(RunFailed, match="diverged"):
        trained("fast", algo, callback=Spoiler())


def test_her_before_the_first_episode_has_ended_names_the_fix():
    her = {"observed": twins.goal_space(), "replay_buffer_class": HerReplayBuffer}
    with pytest.raises(RunFailed, match="learning_starts"):
        trained("fast", "sac", learning_starts=0, train_freq=1, **her)


@pytest.mark.parametrize("train_freq", [0, (1, "episode")])
def test_a_train_freq_that_cannot_work_is_refused(train_freq):
    with pytest.raises(BadInput, match="train_freq"):
        trained("fast", "td3", train_freq=train_freq, n_envs=2)


def test_an_observation_outside_a_discrete_space_is_refused():
    with pytest.raises(RunFailed, match="outside its space"):
        make_model("fast", "dqn", spaces.Discrete(4)).predict(np.array([-1]))
