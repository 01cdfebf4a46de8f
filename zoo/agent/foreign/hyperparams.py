"""The hyperparameters that an agent was trained with, under their current names.

They do not affect predictions, so one that cannot be read is reported and omitted.
"""

from __future__ import annotations

from typing import Any

from zoo.agent.foreign.arrays import as_array
from zoo.agent.foreign.objects import as_schedule, simplified
from zoo.agent.foreign.pickles import Call, Name
from zoo.agent.foreign.saved_model import SavedModel
from zoo.errors import BadInput
from zoo.spec.algorithms import algorithm
from zoo.spec.hyperparams import SCHEDULES, ZOO_KEYS, check_hyperparams, mapping
from zoo.spec.names import HER_BUFFER
from zoo.spec.plain import OBJECT, Location, to_plain

_BUFFER_KEYS = tuple(f"{b}_buffer_{k}" for b in ("replay", "rollout") for k in ("class", "kwargs"))
_HER_KEYS = ("n_sampled_goal", "goal_selection_strategy")
_GOAL_STRATEGIES = ("future", "final", "episode")
_NOISES = {"NormalActionNoise": "normal", "OrnsteinUhlenbeckActionNoise": "ornstein-uhlenbeck"}
_HANDLED = (*ZOO_KEYS, *_BUFFER_KEYS, *_HER_KEYS, "policy_kwargs", "n_episodes_rollout")


class Unreadable(BadInput):
    """A value is an object that only its pickle or YAML tag could make."""


def plain(value: Any, key: str) -> Any:
    """Convert to plain data, with classes replaced by their dotted names."""
    return to_plain(simplified(value), (key,), name_of)


def name_of(value: Any, where: Location) -> str:
    if isinstance(value, Name) and value.module != "__main__":
        return str(value)
    raise Unreadable(".".join(map(str, where)))


def training_values(
    algo: str, model: SavedModel, config: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    """The config's values over the zip's, which a later `load` and `save` may have overwritten."""
    accepted = algorithm(algo).arguments
    values: dict[str, Any] = {}
    for key in sorted(accepted - {*_HANDLED, "action_noise"}):
        for read in (_saved,) if key not in config else (lambda _, key: config[key], _saved):
            try:
                if (value := plain(read(model, key), key)) is not None:
                    required = {"noise_std": 0} if key == "noise_type" else {}
                    values[key] = check_hyperparams(algo, {key: value, **required})[key]
                break
            except (BadInput, ValueError, LookupError, TypeError, AttributeError, RecursionError):
                continue
        else:
            what = "schedule is a Python function, which is not run: it" * (key in SCHEDULES)
            notes.append(f"The {key} {what or 'value cannot be read: it'} is lost.")
    if "noise_std" not in values:
        values.pop("noise_type", None)
    if "use_sde" in accepted:  # it shapes the networks, so the zip decides
        values["use_sde"] = bool(model.data.get("use_sde"))
    if "train_freq" in accepted and (episodes := model.count("n_episodes_rollout", 1)):
        values["train_freq"] = [episodes, "episode"]
        notes[:] = [note for note in notes if not note.startswith("The train_freq ")]
        notes.append("n_episodes_rollout is now train_freq.")
    if gone := sorted(config.keys() - accepted - set(_HANDLED)):
        notes.append(f"These settings no longer exist, and are left out: {', '.join(gone)}.")
    if config.get("callback"):
        notes.append("Its training callbacks are left out.")
    return values | (_replay_buffer(model, notes) if algorithm(algo).off_policy else {})


def _saved(model: SavedModel, key: str) -> Any:
    if key in SCHEDULES:
        saved = model.get(key if key in model.data else f"{key}_schedule")
        if saved is not None and as_schedule(saved) is None:
            raise Unreadable(key)
        return as_schedule(saved) or None  # RL Zoo's enjoy sets them to 0
    if key in ("noise_type", "noise_std"):
        return _action_noise(model.get("action_noise")).get(key)
    match saved := model.get(key):
        case Call(name="TrainFreq", args=(count, Call(args=(*_, str(unit))))):
            return [count, unit.lower()]
    return saved


def _action_noise(noise: Any) -> dict[str, Any]:
    if isinstance(noise, Call) and noise.name == "VectorizedActionNoise":
        noise = noise.fields.get("_base_noise")
    if noise is None:
        return {}
    if not isinstance(noise, Call) or noise.name not in _NOISES:
        raise Unreadable("action_noise")
    deviations = as_array(noise.fields["_sigma"]).ravel().tolist()
    return {"noise_type": _NOISES[noise.name], "noise_std": deviations}


def _replay_buffer(model: SavedModel, notes: list[str]) -> dict[str, Any]:
    kind, saved = model.get("replay_buffer_class"), simplified(model.get("replay_buffer_kwargs"))
    if "model_class" in model.data:  # until SB3 1.1, HER was an algorithm around another
        saved = {key: model.get(key) for key in _HER_KEYS}
    elif not (isinstance(kind, Name) and kind.name == "HerReplayBuffer"):
        if kind is not None and not str(kind).startswith("stable_baselines3."):
            notes.append("Its own replay buffer class is left out.")
        return {}
    kwargs = {k: v for k, v in mapping(saved, "replay_buffer_kwargs").items() if v is not None}
    if gone := sorted(kwargs.keys() & {"online_sampling", "max_episode_length"}):
        notes.append(f"HER no longer takes {' or '.join(gone)}.")
    match kwargs.get("goal_selection_strategy"):
        case Call(args=(*_, int() | str() as member)):
            strategy = _GOAL_STRATEGIES[member] if isinstance(member, int) else member.lower()
            kwargs["goal_selection_strategy"] = strategy
    kept = {k: v for k, v in kwargs.items() if k not in gone and isinstance(v, int | float | str)}
    return {"replay_buffer_class": {OBJECT: HER_BUFFER}, "replay_buffer_kwargs": kept}
