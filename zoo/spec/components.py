"""Parses the config keys for wrappers, callbacks and the monitor."""

from __future__ import annotations

from typing import Any

from zoo.errors import BadInput, did_you_mean
from zoo.spec.hyperparams import (
    as_list,
    integer,
    is_object,
    mapping,
    parsed,
    switch,
    with_checked_types,
)
from zoo.spec.names import (
    KNOWN_NAMES,
    VEC_FRAME_STACK,
    VEC_NORMALIZE,
    VEC_TRANSPOSE_IMAGE,
    canonical_name,
)
from zoo.spec.plain import OBJECT, to_plain
from zoo.spec.run_spec import Component
from zoo.spec.values import parse_value

_NORMALIZE_KEYS = (
    *("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon", "norm_obs_keys"),
    "training",
)
_MONITOR_KEYS = ("info_keywords", "reset_keywords", "allow_early_resets")


def components(value: Any, key: str) -> tuple[Component, ...]:
    """A dotted name, `{name: kwargs}`, a list of these, or nothing."""
    value = as_list(parsed(value, key))
    if value is None:
        return ()
    return tuple(_component(item, key) for item in (value if isinstance(value, list) else [value]))


def vec_env_wrappers(
    entry: dict[str, Any], gamma: float | None, *, off_policy: bool
) -> tuple[Component, ...]:
    wrappers = list(components(entry.get("vec_env_wrapper"), "vec_env_wrapper"))
    if any(wrapper.name == VEC_NORMALIZE for wrapper in wrappers):
        raise BadInput("vec_env_wrapper names VecNormalize. Use the normalize key instead.")
    n_configured = len(wrappers)
    normalize = parsed(entry.get("normalize"), "normalize")
    if isinstance(normalize, dict) or switch(normalize or False, "normalize"):
        kwargs = _check_keys(
            normalize if isinstance(normalize, dict) else {}, _NORMALIZE_KEYS, "normalize"
        )
        # VecNormalize must discount returns with the algorithm's gamma.
        discount = {} if gamma is None else {"gamma": gamma}
        wrappers.append(
            Component(VEC_NORMALIZE, with_checked_types(kwargs, "normalize") | discount)
        )
    if entry.get("frame_stack") is not None:
        n_stack = integer(entry["frame_stack"], "frame_stack", 1)
        # A replay buffer stores VecNormalize's input, so off-policy runs stack frames first.
        place = n_configured if off_policy else len(wrappers)
        wrappers.insert(place, Component(VEC_FRAME_STACK, {"n_stack": n_stack}))
    return tuple(wrappers)


def monitor_kwargs(value: Any) -> dict[str, Any]:
    kwargs = _check_keys(mapping(value, "monitor_kwargs"), _MONITOR_KEYS, "monitor_kwargs")
    for key in kwargs.keys() & {"info_keywords", "reset_keywords"}:
        names = kwargs[key]
        if isinstance(names, str) and names.lstrip().startswith(tuple("([{")):
            names = to_plain(parse_value(names, key), (key,))
        names = [names] if isinstance(names, str) else as_list(names)
        if isinstance(names, dict) and not any(names.values()):  # YAML's {a, b}
            names = sorted(names)
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise BadInput(f"monitor_kwargs.{key} takes a list of names, and not {names!r}.")
        kwargs[key] = names
    return kwargs


def split_at_agent(
    wrappers: tuple[Component, ...],
) -> tuple[tuple[Component, ...], tuple[Component, ...]]:
    """The vec wrappers that belong to the env, and the outer ones that an agent applies itself."""
    start = len(wrappers)
    while start and wrappers[start - 1].name in (
        VEC_NORMALIZE,
        VEC_FRAME_STACK,
        VEC_TRANSPOSE_IMAGE,
    ):
        start -= 1
    return wrappers[:start], wrappers[start:]


def _component(item: Any, key: str) -> Component:
    if is_object(item):
        return Component(canonical_name(item[OBJECT], key))
    if isinstance(item, dict):
        if len(item) != 1:
            raise BadInput(
                f"Each item of {key} is one name with its arguments indented below it, "
                f"and this one has {', '.join(item) or 'nothing'}. Check the indentation."
            )
        ((name, kwargs),) = item.items()
        if name == "$items" and len(kwargs) == 1 and is_object(kwargs[0][0]):  # {Class: kwargs}
            name, kwargs = kwargs[0][0][OBJECT], kwargs[0][1]
        known_as, kwargs = canonical_name(name, key), mapping(kwargs, f"{key}: {name}")
        return Component(
            known_as, with_checked_types(kwargs, name) if known_as in KNOWN_NAMES else kwargs
        )
    return Component(canonical_name(item, key))


def _check_keys(kwargs: dict[str, Any], accepted: tuple[str, ...], key: str) -> dict[str, Any]:
    for name in kwargs.keys() - set(accepted):
        raise BadInput(
            f"{key} has no setting {name!r}.{did_you_mean(name, accepted)} "
            f"It takes {', '.join(accepted)}."
        )
    return dict(kwargs)
