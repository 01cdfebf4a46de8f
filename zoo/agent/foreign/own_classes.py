"""What to tell a user whose zip needs one of their own classes."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo.agent.foreign.pickles import Call, Name
from zoo.spec.plain import OBJECT, Location
from zoo.spec.run_spec import RunSpec

_MODULE = "my_code"
_LIBRARIES = ("torch", "stable_baselines3", "sb3_contrib")


def advice_on_pickled(path: Path, values: Mapping[Location, Any]) -> str:
    """For objects that were defined in the training script, and are stored as pickled code."""
    classes = {where: _class_name(value) for where, value in values.items()}
    names = {where: f"{_MODULE}.{name}" if name else "VALUE" for where, name in classes.items()}
    copied = ", ".join(dict.fromkeys(filter(None, classes.values())))
    step = f"Copy {copied} from the training script into {_MODULE}.py here" if copied else ""
    places = ", ".join(".".join(map(str, where)) for where in values)
    return (
        f"{path} holds {places} as pickled code, which is not run. "
        f"{step or 'Give a plain value or a dotted name in its place'}, and pass to `zoo import`: "
        f"{_flags(names)}\nOr, if you know where the file is from, pass --allow-pickle."
    )


def advice_on_named(spec: RunSpec) -> str:
    """For classes that were imported from a module, of which a zip stores only the name."""
    names: dict[Location, str] = {("policy_class",): spec.policy}
    for key, value in (spec.hyperparams.get("policy_kwargs") or {}).items():
        if isinstance(value, dict) and OBJECT in value:
            names["policy_kwargs", key] = value[OBJECT]
    named = {where: name for where, name in names.items() if _is_users(name)}
    if not named:
        return ""
    files = dict.fromkeys(f"{n.rpartition('.')[0].replace('.', '/')}.py" for n in named.values())
    moved = {where: f"{_MODULE}.{name.rpartition('.')[2]}" for where, name in named.items()}
    return (
        f"\nThe zip holds the name of {', '.join(named.values())} and not its code. Put "
        f"{', '.join(files)} in the workspace, or install its package. If the code has moved, "
        f"pass its new name to `zoo import`: {_flags(moved)}"
    )


def _is_users(name: Any) -> bool:
    if not isinstance(name, str) or not re.fullmatch(r"\w+(\.\w+)+", name):
        return False
    return name.partition(".")[0] not in _LIBRARIES


def _flags(names: Mapping[Location, str]) -> str:
    pairs = [f"policy:{name}" for where, name in names.items() if where[0] == "policy_class"]
    kwargs: dict[Any, Any] = {}
    for where, name in names.items():
        if where[0] == "policy_kwargs":  # a nested value replaces its whole top-level argument
            kwargs[where[1]] = f"dict({where[-1]}={name}, ...)" if where[2:] else name
    if kwargs:
        pairs.append(f"policy_kwargs:dict({', '.join(f'{k}={v}' for k, v in kwargs.items())})")
    trusted = dict.fromkeys(name for name in names.values() if "." in name)
    return shlex.join(["-params", *pairs, *(word for n in trusted for word in ("--trust", n))])


def _class_name(value: Any) -> str | None:
    """None for anything but a class."""
    match value:
        case Call(name="_rehydrate_skeleton_class", args=(skeleton, *_)):  # cloudpickle before 1.5
            return _class_name(skeleton)
        case Name(name=name) | Call(name="_make_skeleton_class", args=(_, str(name), *_)):
            return name if name.isidentifier() else None
    return None
