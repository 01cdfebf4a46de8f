"""What tests/engine/test_devices.py runs in the process that has the simulated GPU."""

import json
import os
import warnings
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import FlattenExtractor

import zoo
from tests.support import simulated_gpu
from tests.support.resume_envs import ORIGIN, Walk
from tests.support.stops import job, left_by, resume, stopped
from tests.support.videos import frames_of
from zoo.engine.resume import snapshots

ON_GPU = {"device": "cuda", "gym_packages": [__name__]}
GOALS = ("observation", "achieved_goal", "desired_goal")


class Drawn(Walk):
    """Short episodes, with any kind of observation and action, and a picture."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    length = 6

    def __init__(self, observe="vector", discrete=False, render_mode=None):
        super().__init__()
        self.observe, self.discrete, self.render_mode = observe, discrete, render_mode
        if observe == "goals":
            self.observation_space = gym.spaces.Dict(dict.fromkeys(GOALS, self.observation_space))
        if observe == "image":
            self.observation_space = gym.spaces.Box(0, 255, (9, 9, 1), np.uint8)
        if discrete:
            self.action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return self.observation(super().reset(seed=seed)[0]), {}

    def step(self, action):
        position, *rest = super().step(action - 1.0 if self.discrete else action)
        return self.observation(position), *rest

    def observation(self, position):
        if self.observe == "image":
            return np.resize(abs(position) * 99, (9, 9, 1)).astype(np.uint8)
        return (
            dict(zip(GOALS, (position, position, ORIGIN), strict=True))
            if self.observe == "goals"
            else position
        )

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(axis=-1)

    def render(self):
        return np.arange(32 * 32 * 3).reshape(32, 32, 3).astype(np.uint8)


gym.register("Drawn-v0", Drawn)


class KeepsTensors(BaseCallback):
    """Holds tensors that a newly built callback lacks, so a resume must put them on the device."""

    total = None

    def _on_step(self):
        weight = next(self.model.policy.parameters()).detach().flatten()
        if self.total is None:
            self.total, self.history = torch.zeros_like(weight), [weight.clone()]
        self.total += weight - self.history[0]
        return True


class ForgetsTheDevice(FlattenExtractor):
    def forward(self, observations):
        return observations + torch.zeros(observations.shape[1])


class Nondeterministic(FlattenExtractor):
    """torch has no deterministic `put_` on any device."""

    def forward(self, observations):
        first = torch.zeros(1, dtype=torch.long, device=observations.device)
        return observations.clone().put_(first, observations.new_zeros(1))


class RefusesTf32(FlattenExtractor):
    def forward(self, observations):
        assert not torch.backends.cudnn.allow_tf32
        return observations


class RunsOutOfMemory(BaseCallback):
    def _on_step(self):
        raise torch.OutOfMemoryError("CUDA out of memory.")


def run(scenario, folder, *arguments):
    os.chdir(folder)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You are trying to run")  # SB3's advice to use the CPU
        globals()[scenario](*arguments)


def small_job(algo, values, **flags):
    watching = {"eval_freq": 40, "save_freq": -1}
    return job(algo, "Drawn-v0", values=values | {"n_timesteps": 48}, **ON_GPU | watching | flags)


def whole_life(algo, values, subclass=None):
    arguments = small_job(algo, values) | {"algo": subclass or algo}
    unbroken = zoo.train(**arguments, log_folder="unbroken")
    manifest = zoo.inspect(unbroken.agent)
    assert (manifest["spec"]["device"], manifest["runtime"]["gpu"]) == ("cuda", simulated_gpu.NAME)

    resumed = resume(stopped(arguments, 22).path)
    assert resumed.exact and left_by(resumed.run) == left_by(unbroken.run)

    on_gpu, on_cpu = (zoo.load(unbroken.agent, device=device) for device in ("cuda", "cpu"))
    assert {p.device for p in on_gpu.model.policy.parameters()} == {simulated_gpu.DEVICE}
    observation = on_gpu.make_env().reset(seed=0)[0]
    greedy = on_cpu.predict(observation)[0]
    assert on_gpu.predict(observation)[0] == pytest.approx(greedy, abs=1e-5)
    assert on_gpu.predict(observation, deterministic=False)[0] in on_gpu.action_space

    playing = {"device": "cuda", "progress": False}
    assert zoo.evaluate(unbroken.agent, episodes=1, deterministic=False, **playing).lengths == [6]
    assert len(frames_of(zoo.record(unbroken.agent, n_timesteps=2, **playing).video)[0]) == 2

    tuned = zoo.train(**arguments | {"n_timesteps": 32}, trained_agent=unbroken.run)
    assert tuned.digest != unbroken.digest  # so the optimiser holds the policy's own parameters

    # An export always runs on the CPU, and under portable numerics if the machine allows them.
    with mock.patch("zoo.runtime.numerics.has_avx2_fma", return_value=False):
        zoo.export(unbroken.agent, "sb3", "exported.zip")
    exported = type(on_cpu.model).load("exported.zip", device="cpu")
    assert exported.policy.parameters_to_vector() == pytest.approx(
        on_cpu.model.policy.parameters_to_vector(), abs=0
    )


def tensors_of_a_callback(values):
    callbacks = [f"{__name__}.KeepsTensors", "tests.support.stops.Stopper"]
    resumed = resume(stopped(small_job("ppo", values | {"callback": callbacks}), 22).path)
    assert resumed.exact and resumed.timesteps >= 48


def with_extractor(name, values, **flags):
    settings = {"net_arch": [8], "features_extractor_class": globals()[name]}
    return small_job("ppo", values, hyperparams={"policy_kwargs": settings}, **flags)


def tensor_on_the_wrong_device(values):
    with pytest.raises(RuntimeError, match="same device"):
        zoo.train(**with_extractor("ForgetsTheDevice", values))


def probe_without_tf32(values):
    zoo.load(
        zoo.train(**with_extractor("RefusesTf32", values)).agent, device="cuda", trust=[__name__]
    )
    assert torch.backends.cudnn.allow_tf32


def full_gpu_on_resume(values):
    run = stopped(small_job("ppo", values), 22)
    full = torch.OutOfMemoryError("CUDA out of memory.")
    with mock.patch("torch.Tensor.to", side_effect=full), pytest.raises(zoo.RunFailed) as caught:
        snapshots.load_newest(run.resume)
    assert "Cannot load the saved state onto" in str(caught.value)


def nondeterministic_operation(values):
    with pytest.raises(zoo.RunFailed, match=r"^put_ has no determ.*--allow-nondeterministic"):
        zoo.train(**with_extractor("Nondeterministic", values))
    with pytest.warns(UserWarning, match="put_ does not have a deterministic"):
        allowed = zoo.train(
            **with_extractor("Nondeterministic", values, allow_nondeterministic=True)
        )
        assert zoo.evaluate(allowed.agent, episodes=1, device="cuda").episodes == 1
    assert zoo.inspect(allowed.agent)["spec"]["allow_nondeterministic"] is True
    assert not torch.are_deterministic_algorithms_enabled()
    usual = zoo.train(**small_job("ppo", values))
    assert "allow_nondeterministic" not in json.loads(Path(usual.run, "spec.json").read_text())


def out_of_memory(values):
    with pytest.raises(zoo.RunFailed, match=r"GPU ran out of memory.*batch_size.*zoo resume"):
        zoo.train(**small_job("ppo", values | {"callback": f"{__name__}.RunsOutOfMemory"}))


def unusable_gpus(values):
    with pytest.raises(zoo.BadInput, match=r"cuda:1 cannot be used: torch sees 1 GPUs"):
        zoo.train(**small_job("ppo", values, device="cuda:1"))
    with (
        mock.patch("torch.cuda.get_device_capability", return_value=(7, 0)),
        pytest.raises(zoo.BadInput, match=r"capability 7\.0, and this torch needs 7\.5"),
    ):
        zoo.train(**small_job("ppo", values))
