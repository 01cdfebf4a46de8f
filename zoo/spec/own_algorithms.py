"""The record of a user's algorithm, read from its class.

This imports the class and with it torch. So call it only in a job, and after the load gate's check.
"""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any

from zoo.errors import BadInput
from zoo.spec.algorithms import ALGORITHMS, BASE_CLASSES, Algorithm, algorithm, is_own
from zoo.spec.arguments import describe_argument, has_plain_default, parameters
from zoo.spec.hyperparams import NOISE_KEYS, ZOO_KEYS
from zoo.spec.plain import to_plain
from zoo.spec.user_code import find_object

_SET_BY_ZOO = ("policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")
# A subclass of a base class passes these on itself. They are facts about it, and not settings.
_BASE_CLASS_FACTS = (
    "supported_action_spaces",
    "support_multi_env",
    "sde_support",
    "monitor_wrapper",
)


def find_algorithm(name: str) -> Algorithm:
    """The record of a built-in algorithm, or that of the class MODULE.Class."""
    if not is_own(name):
        return algorithm(name)
    model_class = find_object(name)
    parent_class, parent = _parent(name, model_class)
    taken = constructor_parameters(model_class)
    _check_constructor(name, taken)
    taken = {key: it for key, it in taken.items() if key not in (*_SET_BY_ZOO, *_BASE_CLASS_FACTS)}
    inherited = constructor_parameters(parent_class)
    described = {key: describe_argument(parameter) for key, parameter in taken.items()}
    adds_noise_keys = "action_noise" in taken and taken.keys().isdisjoint(NOISE_KEYS)
    aliases = getattr(model_class, "policy_aliases", {})
    return dataclasses.replace(
        parent,
        name=name,
        title=name,
        dotted_name=name,
        own_arguments=" ".join([*taken, *NOISE_KEYS * adds_noise_keys]),
        policies=tuple(sorted(aliases, key=lambda alias: alias != parent.policies[0])),
        actions=Algorithm.actions
        if _declares_actions(model_class, parent_class)
        else parent.actions,
        fast_class=None,
        zip_attributes="",
        in_rl_zoo=False,
        parent=parent.name,
        declared={
            key: argument
            for key, argument in described.items()
            if key not in inherited or _became_a_schedule(taken[key], inherited[key])
        },
        defaults={
            key: to_plain(parameter.default)
            for key, parameter in taken.items()
            if has_plain_default(parameter)
            and (key not in inherited or parameter.default != inherited[key].default)
        },
        # What later constructors require, the first may pass on itself.
        required=tuple(
            it.name
            for it in parameters(_constructors(model_class)[0])
            if it.name in taken and it.default is it.empty
        ),
    )


def _parent(name: str, model_class: object) -> tuple[type, Algorithm]:
    records = {record.dotted_name: record for record in (*ALGORITHMS.values(), *BASE_CLASSES)}
    for base in model_class.__mro__ if isinstance(model_class, type) else ():
        if record := records.get(f"{base.__module__.partition('.')[0]}.{base.__name__}"):
            return base, record
    raise BadInput(
        f"{name} is not an SB3 algorithm. Name a subclass of an SB3 or sb3-contrib algorithm, of "
        "OnPolicyAlgorithm or of OffPolicyAlgorithm."
    )


def _constructors(model_class: type) -> list[Any]:
    return [vars(base)["__init__"] for base in model_class.__mro__ if "__init__" in vars(base)]


def constructor_parameters(model_class: type) -> dict[str, inspect.Parameter]:
    """Those that take a keyword. `**kwargs` is taken to lead to the next constructor."""
    found: dict[str, inspect.Parameter] = {}
    for constructor in _constructors(model_class):
        named = parameters(constructor)
        for it in named:
            if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY):
                found.setdefault(it.name, it)
        if not any(it.kind is it.VAR_KEYWORD for it in named):
            break
    return found


def _declares_actions(model_class: type, parent_class: type) -> bool:
    """Whether its own constructor passes SB3 other kinds of action, as a discrete SAC does."""
    own = [it for it in _constructors(model_class) if it not in _constructors(parent_class)]
    return any(
        "supported_action_spaces" in str(inspect.unwrap(it).__code__.co_consts) for it in own
    )


def _became_a_schedule(parameter: inspect.Parameter, inherited: inspect.Parameter) -> bool:
    return describe_argument(parameter).kind == "schedule" != describe_argument(inherited).kind


def _check_constructor(name: str, taken: dict[str, inspect.Parameter]) -> None:
    if missing := [key for key in ("seed", "device") if key not in taken]:
        raise BadInput(
            f"The constructor of {name} takes no {' and no '.join(missing)}. Add **kwargs to it, "
            "and pass them on to super().__init__."
        )
    if clashes := sorted(taken.keys() & set(ZOO_KEYS) - {"policy"}):
        raise BadInput(
            f"{name} has an argument {clashes[0]}, which is a config key of sb3-zoo's own, so it "
            "would never get its value. Rename the argument."
        )
