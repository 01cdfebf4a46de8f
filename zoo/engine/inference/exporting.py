"""Writes an agent as stock SB3 would have saved it. The files do not refer to sb3-zoo."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from zoo.engine.building import resolve_values
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.loading import placeholder_env
from zoo.engine.own_parts import modules
from zoo.engine.portable import use_stock_layer
from zoo.spec.hyperparams import LINEAR
from zoo.spec.names import VEC_NORMALIZE
from zoo.spec.own_algorithms import find_algorithm

_SCHEDULE_ATTRIBUTES = {
    "learning_rate": ("learning_rate", "lr_schedule"),
    "clip_range": ("clip_range",),
    "clip_range_vf": ("clip_range_vf",),
    "delta_std": ("delta_std_schedule",),
}
_DEFAULT_BUFFER_SIZE = 1_000_000


def save_model(agent: Agent, timesteps: int, path: Path) -> None:
    """`agent` was loaded on stock SB3, for inference, and cannot be used afterwards."""
    model: Any = agent.model
    record, values = find_algorithm(agent.spec.algo), agent.spec.hyperparams
    model.num_timesteps = timesteps
    for key, attributes in _SCHEDULE_ATTRIBUTES.items():
        # A lambda would tie the zip to this Python.
        if isinstance(values.get(key), str) and key not in record.declared:
            schedule = LinearSchedule(float(values[key].removeprefix(LINEAR)), 0.0, 1.0)
            vars(model).update(dict.fromkeys(attributes, FloatSchedule(schedule)))
    if record.off_policy:  # `load` then makes the buffer that training had
        model.buffer_size = values.get("buffer_size", _DEFAULT_BUFFER_SIZE)
        if not agent.is_own:
            model.n_steps, model.replay_buffer_class = values.get("n_steps", 1), None
    for layer in modules(model).values() if agent.is_own else ():  # SB3 may pickle them
        use_stock_layer(layer)
    model.save(path)


def save_statistics(agent: Agent, path: Path) -> None:
    ours = agent.preprocessing.normalizer
    if ours is None:
        return
    kwargs = next(w.kwargs for w in agent.spec.vec_env_wrappers if w.name == VEC_NORMALIZE)
    inner = placeholder_env(ours.venv.observation_space, agent.action_space)
    stock = VecNormalize(inner, **resolve_values(kwargs))
    stock.ret_rms = _stock_moments(ours.ret_rms)
    if ours.norm_obs:
        stock.obs_rms = _stock_moments(ours.obs_rms)
    stock.save(str(path))


def _stock_moments(moments: Any) -> Any:
    if isinstance(moments, dict):
        return {key: _stock_moments(part) for key, part in moments.items()}
    stock = RunningMeanStd()
    stock.mean, stock.var, stock.count = moments.mean, moments.var, moments.count
    return stock
