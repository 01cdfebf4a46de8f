"""Stop a run at chosen steps, and compare all that it leaves with an unbroken run."""

import json
import os
import signal
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from stable_baselines3.common.callbacks import BaseCallback

import zoo
from zoo.agent.run_folder import METRICS, TRAIL, find_runs
from zoo.engine.resume.buffers import capture_replay_buffer

_SMALL = {"policy_kwargs": {"net_arch": [8]}, "n_envs": 2}
_ON_POLICY = _SMALL | {"n_steps": 16, "batch_size": 16}
_OFF_POLICY = _SMALL | {
    "learning_starts": 60,
    "batch_size": 16,
    "buffer_size": 150,
    "train_freq": 4,
    "gradient_steps": 1,
}
_Q_LEARNING = _OFF_POLICY | {"target_update_interval": 14, "exploration_fraction": 0.9}
_LSTM = {"policy": "MlpLstmPolicy", "policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 4}}
TINY = {
    "a2c": ("CartPole-v1", _SMALL | {"learning_rate": "lin_0.01"}),
    "ars": ("CartPole-v1", _SMALL | {"policy": "MlpPolicy", "n_delta": 2, "n_envs": 1}),
    "crossq": ("Pendulum-v1", _OFF_POLICY),
    "ddpg": ("Pendulum-v1", _OFF_POLICY | {"noise_type": "normal", "noise_std": 0.3}),
    "dqn": ("CartPole-v1", _Q_LEARNING),
    "ppo": ("CartPole-v1", _ON_POLICY | {"n_epochs": 2, "clip_range": "lin_0.2"}),
    "ppo_lstm": ("CartPole-v1", _ON_POLICY | _LSTM | {"n_epochs": 1}),
    "qrdqn": ("CartPole-v1", _Q_LEARNING),
    "sac": ("Pendulum-v1", _OFF_POLICY | {"learning_rate": "lin_0.01"}),
    "td3": ("Pendulum-v1", _OFF_POLICY | {"noise_type": "ornstein-uhlenbeck", "noise_std": 0.3}),
    "tqc": ("Pendulum-v1", _OFF_POLICY | {"use_sde": True, "sde_sample_freq": 3}),
    "trpo": ("CartPole-v1", _ON_POLICY | {"n_critic_updates": 2}),
}
HER = {"policy": "MultiInputPolicy", "replay_buffer_class": "HerReplayBuffer"}


class Stopper(BaseCallback):
    """Sends its own process the signals planned in STOPS. It is in the unbroken run's spec too."""

    def _on_step(self):
        if number := json.loads(os.environ.get("STOPS", "{}")).get(str(self.num_timesteps)):
            os.kill(os.getpid(), number)
        return True


class FullBuffer(BaseCallback):
    """Fills the replay buffer at the start, in place of hours of play."""

    def _on_training_start(self):
        if buffer := getattr(self.model, "replay_buffer", None):
            buffer.full = True
            for (name, _), column in capture_replay_buffer(buffer)["columns"].items():
                if "observations" in name:
                    column[:] = np.random.default_rng(0).integers(1, 256, column.shape[1:])

    def _on_step(self):
        return True


class ShrinksNoise(BaseCallback):
    """Gives a gSDE policy a standard deviation of 0.01, in place of hours of training."""

    def _on_training_end(self):
        getattr(self.model.policy, "actor", self.model.policy).log_std.data.fill_(np.log(0.01))

    def _on_step(self):
        return True


def stopping(*steps, by=signal.SIGTERM):
    return mock.patch.dict(os.environ, STOPS=json.dumps(dict.fromkeys(steps, int(by))))


def job(algo, env=None, *, values=None, **flags):
    """Arguments for `zoo.train`: a tiny job, whose config is written to the current folder."""
    usual_env, usual = TINY[algo]
    config = {"policy": "MlpPolicy", "n_timesteps": 320, "callback": f"{__name__}.Stopper"}
    Path(f"{algo}.yml").write_text(json.dumps({env or usual_env: config | usual | (values or {})}))
    watching = {"eval_freq": 150, "eval_episodes": 1, "save_freq": 200, "log_interval": 2}
    where = {"algo": algo, "env": env or usual_env, "conf_file": f"{algo}.yml"}
    return where | watching | {"seed": 1, "mlflow": False, "progress": False} | flags


def stopped(arguments, *steps, by=signal.SIGTERM, folder="broken"):
    """The folder of a run that was stopped at each of `steps`, and resumed between them."""
    with stopping(*steps, by=by):
        with pytest.raises(zoo.Interrupted):
            zoo.train(**arguments, log_folder=folder)
        (run,) = find_runs(Path(folder).absolute())
        for _ in steps[1:]:
            with pytest.raises(zoo.Interrupted):
                resume(run.path)
    return run


def resume(path, **flags):
    return zoo.resume(path, mlflow=False, progress=False, **flags)


def left_by(run):
    """All that a finished run has written, less its clock times."""
    left = {"trail": (run / TRAIL).read_bytes()}
    for manifest in run.rglob("manifest.json"):
        left[str(manifest.relative_to(run))] = json.loads(manifest.read_bytes())["digest"]
    for monitor in run.glob("*.monitor.csv"):
        left[monitor.name] = [row.split(",")[:2] for row in monitor.read_text().splitlines()[1:]]
    for evaluations in run.glob("evaluations.npz"):
        with np.load(evaluations) as columns:
            left["evaluations"] = {name: column.tolist() for name, column in columns.items()}
    left["metrics"] = [
        (row["step"], key, value)
        for row in map(json.loads, (run / METRICS).read_text().splitlines())
        for key, value in sorted(row["values"].items())
        if key not in ("time/fps", "time/time_elapsed")
    ]
    return left
