"""Refuses spaces that an algorithm would fail on or get wrong, and names the wrapper that helps."""

from __future__ import annotations

import math
import shlex
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from zoo.engine.envs import space_wrappers as wrappers
from zoo.engine.envs.registry import family_of_env
from zoo.engine.envs.vector_envs import is_vector
from zoo.engine.spaces import Space, bounds, is_plain, leaves
from zoo.errors import BadInput
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.run_spec import RunSpec

_FLATTEN = "gymnasium.wrappers.FlattenObservation"
_MAX_SPACE_TEXT = 200


class UnsupportedSpace(BadInput):
    pass


@dataclass(frozen=True)
class _Problem:
    what: str
    wrapper: str | None = None
    policy: str | None = None
    advice: str = ""


def check_trainable(spec: RunSpec, observed: Space, acted: Space) -> None:
    problems = [*filter(None, [_with_observations(spec, observed), _with_actions(spec, acted)])]
    if not problems:
        return
    title, whats = find_algorithm(spec.algo).title, ", or ".join(each.what for each in problems)
    sentences = [f"{title} cannot train on {spec.env} with {whats}.", _fix(spec, problems)]
    raise UnsupportedSpace(" ".join(filter(None, [*sentences, *(p.advice for p in problems)])))


def fits_in_arrays(observed: Space) -> bool:
    """Whether SB3's DummyVecEnv can hold such observations."""
    return all(len(path) < 2 and part.shape is not None for path, part in leaves(observed))


def illegal_actions_notice(acted: Space) -> str | None:
    """For stored specs and imported agents, which are never refused."""
    if is_plain(acted) and not _is_whole_box(acted):
        return None
    return (
        f"This agent's actions can lie outside {_text(acted)}: SB3 counts choices from 0, and "
        "takes every Box for real numbers. It runs as it was made. A new run names the fix."
    )


def _fix(spec: RunSpec, problems: list[_Problem]) -> str:
    names = [each.wrapper for each in problems if each.wrapper]
    pairs = [f"policy:{each.policy}" for each in problems if each.policy not in (None, spec.policy)]
    listed, fix = " and ".join(names), ""
    if names and family_of_env(spec.env) is None and is_vector(spec):
        fix = f"Wrap each env of the vector in {listed}. "
    elif names and spec.env_wrappers:
        fix = f"Add {listed} at the end of env_wrapper. "
    elif names:
        pairs.insert(0, "env_wrapper:" + (f"[{','.join(names)}]" if names[1:] else names[0]))
    return (fix + (f"Pass -params {shlex.join(pairs)}." if pairs else "")).strip()


def _with_observations(spec: RunSpec, space: Space) -> _Problem | None:
    record, what = find_algorithm(spec.algo), f"the observation space {_text(space)}"
    parts = dict(leaves(space))
    if not parts or not all(map(_can_be_flattened, parts.values())):
        return _Problem(f"{what}, which is no fixed count of numbers", advice=_filter(spec, parts))
    is_dict, is_alias = isinstance(space, spaces.Dict), spec.policy in record.policies
    for_dicts = next((name for name in record.policies if name.startswith("MultiInput")), None)
    # Another extractor may well read what SB3's cannot.
    settings = spec.hyperparams.get("policy_kwargs") or {}
    is_stock = is_alias and not settings.get("features_extractor_class")
    if is_dict and is_alias and not for_dicts:
        return _Problem(f"{what}, since it has no policy for a Dict", _FLATTEN)
    uses_cnn = is_stock and (is_dict or spec.policy.startswith("Cnn"))
    reasons = (_why_unreadable(*each, is_stock, uses_cnn) for each in parts.items())
    reason = next(filter(None, reasons), None)
    has_sizes = any(isinstance(part, spaces.MultiDiscrete) for part in parts.values())
    if is_stock and record.recurrent and has_sizes:  # torch refuses their sum, a NumPy integer
        reason = reason or "a MultiDiscrete with its LSTM"
    if isinstance(space, spaces.Tuple):
        reason = "a Tuple"
    if is_dict and (reason or (is_alias and spec.policy != for_dicts)):
        wrapper = "zoo.wrappers.FlatDictObservation" if reason else None
        reason = f"SB3 cannot read {reason}" if reason else f"{spec.policy} takes no Dict"
        return _Problem(f"{what}, since {reason}", wrapper, for_dicts if is_alias else None)
    if reason:
        takes_vectors = not is_alias or not spec.policy.startswith(("Cnn", "MultiInput"))
        policy = None if takes_vectors else record.policies[0]
        return _Problem(f"{what}, since SB3 cannot read {reason}", _FLATTEN, policy)
    return None


def _why_unreadable(
    path: tuple[object, ...], part: Space, is_stock: bool, uses_cnn: bool
) -> str | None:
    if len(path) > 1:
        return "nested spaces"
    if not is_plain(part):
        return _oddity(part)
    if is_stock and wrappers.is_scalar_box(part):
        return "a Box without an axis"
    if uses_cnn and wrappers.is_small_image(part):
        return "so small an image with its CNN"
    if is_stock and path and not wrappers.names_a_layer(path[0]):
        return f"the key {path[0]!r}"
    return None


def _can_be_flattened(part: Space) -> bool:
    return wrappers.has_fixed_size(part) and part.dtype != np.longdouble


def _filter(spec: RunSpec, parts: dict[tuple[object, ...], Space]) -> str:
    family = family_of_env(spec.env)
    if family and family.wrapper_for_spaces:
        return f"Pass -params env_wrapper:{family.wrapper_for_spaces}."
    own = "Add an env_wrapper of your own, a gymnasium.ObservationWrapper that gives a Box"
    unusable = {path[:1] for path, part in parts.items() if not _can_be_flattened(part)}
    kept = list(dict.fromkeys(path[0] for path in parts if path[:1] not in unusable))
    keep = f", or keep only {kept} with gymnasium.wrappers.FilterObservation" if kept else ""
    return f"{own}{keep}."


def _with_actions(spec: RunSpec, space: Space) -> _Problem | None:
    if (reason := _why_cannot_act(spec, space)) is None:
        return None
    what = f"the action space {_text(space)}, since {reason}"
    parts = [part for _, part in leaves(space)]
    if not parts or not all(map(bounds, parts)):
        own = "Add an env_wrapper of your own, a gymnasium.ActionWrapper that takes numbers."
        return _Problem(what, advice=own)
    numbers = wrappers.ActionNumbers(space)
    choices = numbers.choices(wrappers.DEFAULT_BINS)
    sizes = {"Discrete": math.prod(choices), "MultiDiscrete": sum(choices), "Box": 0}
    best_first = ["MultiDiscrete", "Discrete"] if choices[1:] else ["Discrete", "MultiDiscrete"]
    best_first.insert(2 if numbers.is_whole.all() else 0, "Box")
    for kind in best_first:
        if kind in find_algorithm(spec.algo).actions and sizes[kind] <= wrappers.MAX_CHOICES:
            return _Problem(what, f"zoo.wrappers.{kind}Actions", advice=_costs(kind, parts))
    return _Problem(what, advice="It has too many choices to list. Use an algorithm for a Box.")


def _why_cannot_act(spec: RunSpec, space: Space) -> str | None:
    record = find_algorithm(spec.algo)
    if not isinstance(space, tuple(getattr(spaces, kind) for kind in record.actions)):
        return f"it takes only {' or '.join(record.actions)}"
    if not is_plain(space):
        return f"SB3 cannot act in {_oddity(space)}"
    if isinstance(space, spaces.MultiBinary) and not isinstance(space.n, int):
        return "SB3 cannot act in a MultiBinary that was given a shape"
    if isinstance(space, spaces.MultiBinary) and record.recurrent:
        return "its update fails on a MultiBinary"
    if not isinstance(space, spaces.Box):
        return None
    if _is_whole_box(space):
        return "it would give fractions where whole numbers belong"
    if not np.isfinite([space.low, space.high]).all():
        return "it needs finite bounds"
    if not space.shape and spec.hyperparams.get("noise_type"):
        return "SB3's action noise needs an axis"
    squashes_by_default = record.gradient_free and spec.policy == record.policies[0]
    settings = spec.hyperparams.get("policy_kwargs") or {}
    with np.errstate(over="ignore"):
        widths = space.high - space.low
    rescales = record.off_policy or settings.get("squash_output", squashes_by_default)
    if rescales and not np.isfinite(widths).all():
        return "the distance between the bounds overflows"
    if record.off_policy and not widths.all():
        return "it divides by the distance between the bounds, which is 0"
    return None


def _costs(kind: str, parts: list[Space]) -> str:
    """What the wrapper changes about the task."""
    costs = []
    if kind != "Box" and any(np.dtype(part.dtype).kind == "f" for part in parts):
        costs.append(f"gives each real number {wrappers.DEFAULT_BINS} values (its `bins`)")
    if kind == "Box" and not all(isinstance(part, spaces.Box) for part in parts):
        costs.append("treats neighbouring choices as similar")
    if any(isinstance(part, spaces.Box) and not wrappers.is_bounded(part) for part in parts):
        costs.append(f"limits unbounded numbers to {wrappers.DEFAULT_LIMIT:g} (its `limit`)")
    return f"{kind}Actions {', and '.join(costs)}." if costs else ""


def _is_whole_box(space: Space) -> bool:
    return isinstance(space, spaces.Box) and space.dtype.kind != "f"


def _oddity(space: Space) -> str:
    kind = type(space).__name__
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and np.any(space.start):
        return f"a {kind} that does not start at 0"
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim != 1:
        return f"a {kind} with {space.nvec.ndim} axes"
    return f"this {kind} of {space.dtype}" if bounds(space) else f"a {kind} space"


def _text(space: Space) -> str:
    text = " ".join(str(space).split())
    return text if len(text) <= _MAX_SPACE_TEXT else f"{text[:_MAX_SPACE_TEXT]}..."
