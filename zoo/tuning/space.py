"""Which keys a study searches, and laying a trial's values over a config's."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zoo.errors import BadInput, did_you_mean
from zoo.spec.algorithms import Algorithm, algorithm
from zoo.spec.config import is_python_config
from zoo.spec.families import family_of_id
from zoo.spec.hyperparams import ZOO_KEYS, check_hyperparams, mapping, parsed
from zoo.spec.names import HER_BUFFER
from zoo.spec.options.declaration import Ref, refuse_unknown
from zoo.spec.plain import OBJECT, to_plain
from zoo.spec.resolve import TrainRequest, resolve
from zoo.spec.yaml_files import read_yaml
from zoo.tuning.dimensions import Choices, Range, Space

SPACES = Path(__file__).with_name("spaces.yaml")
MAX_KEYS = MAX_CHOICES = 100
_KEEP_DEFAULTS = "defaults"
_INHERITED = ("policy", "policy_kwargs", "use_sde")
_ABSENT = object()

Checked = TypeVar("Checked")
Changes = dict[str, Choices | Range | None]


def read_changes(
    algo: str | Algorithm, given: Ref | Mapping[str, Any] | None
) -> tuple[Changes, bool]:
    """A user's changes to the space, and whether the algorithm's other keys stay in it."""
    entries = given or {}
    if not isinstance(entries, Mapping):
        entries = read_yaml(Path(entries).expanduser())
    if not isinstance(entries, Mapping) or len(entries) > MAX_KEYS:
        raise BadInput(f"A search space maps up to {MAX_KEYS} keys to ranges, choices or values.")
    entries = dict(entries)
    keeps_defaults = _converted(entries.pop(_KEEP_DEFAULTS, True), bool, "the search space")
    record = algorithm(algo)
    return {str(k): _dimension(record, str(k), v) for k, v in entries.items()}, keeps_defaults


def build_space(
    request: TrainRequest,
    values: dict[str, Any],
    changes: Changes,
    keeps_defaults: bool,
    own: Algorithm | None = None,
) -> Space:
    """`values` are the config's, with the request's own on top. Those of the request are pinned.

    `own` is the record of a user's class.
    """
    record = own or algorithm(request.algo)
    sections = read_yaml(SPACES)
    buffer = values.get("replay_buffer_class")
    uses_her = check_hyperparams(record, {"replay_buffer_class": buffer} if buffer else {})
    entries = sections[record.search_space] if keeps_defaults else {}
    if keeps_defaults and {OBJECT: HER_BUFFER} in uses_her.values():
        entries = entries | sections["her_replay_buffer"]
    # A user's class may take fewer arguments than its parent.
    entries = {k: v for k, v in entries.items() if k.partition(".")[0] in record.arguments}
    merged = {key: _dimension(record, key, entry) for key, entry in entries.items()} | changes
    space = {
        key: dimension
        for key, dimension in merged.items()
        if dimension is not None and not _is_pinned(key, request)
    }
    for key, dimension in list(space.items()):
        whole = dimension.share_of if isinstance(dimension, Range) else None
        if whole and whole not in space and not _is_count(value_at(values, whole)):
            if key in changes:
                raise BadInput(f"{key} is a share of {whole}. Search that, or fix it as a number.")
            del space[key]
    if not space:
        raise BadInput("Every key of the search space is fixed. Free one, or use `zoo train`.")
    _try_out(space, request, values, record)
    return space


def sampled_values(space: Space, values: dict[str, Any], params: Mapping[str, Any]) -> dict:
    """Optuna's parameters as config values, by the space's keys."""
    sampled = {key: part.value(params[part.parameter(key)]) for key, part in space.items()}
    for key, part in space.items():
        if isinstance(part, Range) and part.share_of:
            whole = sampled.get(part.share_of, value_at(values, part.share_of))
            sampled[key] = max(round(sampled[key] * whole), 1) if _is_count(whole) else 1
    return sampled


def nearest_params(space: Space, values: dict[str, Any]) -> dict[str, Any]:
    """The point of the space that is most like `values`."""
    params = {}
    for key, part in space.items():
        value = value_at(values, key)
        if isinstance(part, Range) and part.share_of:
            whole = value_at(values, part.share_of)
            value = value / whole if _is_count(value) and _is_count(whole) else None
        params[part.parameter(key)] = part.nearest(value)
    return params


def overlaid(values: dict[str, Any], sampled: Mapping[str, Any]) -> dict[str, Any]:
    """A dotted key changes one entry of a mapping, and leaves its others."""
    result = dict(values)
    for key, value in sampled.items():
        outer, _, inner = key.partition(".")
        nested = inner and overlaid(mapping(result.get(outer), outer), {inner: value})
        result[outer] = nested or value
    return result


def value_at(values: dict[str, Any], key: str, default: Any = None) -> Any:
    found: Any = values
    for name in key.split("."):
        if not isinstance(found, dict) or name not in found:
            return default
        found = found[name]
        with suppress(BadInput):  # such text is no value to look into
            found = parsed(found, name)
    return found


def with_values(request: TrainRequest, values: dict[str, Any]) -> TrainRequest:
    return msgspec.structs.replace(request, hyperparams=values, env_kwargs=None, n_timesteps=None)


def _dimension(algo: Algorithm, key: str, entry: Any) -> Choices | Range | None:
    known = sorted({*algo.arguments, *ZOO_KEYS} - {"n_timesteps"})
    outer, *inner = key.split(".")
    if outer not in known or not all(name.isidentifier() for name in inner) or len(inner) > 3:
        hint = did_you_mean(outer, known) or f" It can search {', '.join(known)}."
        raise BadInput(f"The search space of {algo.name} cannot have the key {key!r}.{hint}")
    entry, where = to_plain(entry, (key,)), f"{key} in the search space"
    if entry is None:
        return None
    dimension: Choices | Range = Choices([entry])
    if isinstance(entry, dict) and "choices" in entry:
        refuse_unknown(entry, ("choices",), where)
        dimension = _converted(entry, Choices, where)
        if len(dimension.choices) > MAX_CHOICES:
            raise BadInput(f"{key} is over the limit of {MAX_CHOICES} choices. Give a range.")
    elif isinstance(entry, dict) and not any(name.startswith("$") for name in entry):
        refuse_unknown(entry, ("low", "high", "scale", "share_of", "choices"), where)
        dimension = _converted(entry, Range, where)
        is_whole = not dimension.share_of and _takes_whole_numbers(algo, key, entry)
        dimension = msgspec.structs.replace(dimension, whole=is_whole)
    dimension.check(key)
    return dimension


def _takes_whole_numbers(algo: Algorithm, key: str, entry: dict[str, Any]) -> bool:
    """By the key where it is known, so that 0 to 1 is a fraction and 1e4 to 1e6 is a size."""
    is_untyped = key in algo.declared and algo.declared[key].kind in ("number", "any")
    if key in algo.arguments and not is_untyped:
        return type(check_hyperparams(algo, {key: entry["high"]})[key]) is int
    return type(entry["low"]) is type(entry["high"]) is int


def _is_count(value: Any) -> bool:
    return type(value) in (int, float) and value >= 1


def _is_pinned(key: str, request: TrainRequest) -> bool:
    if request.parent and key.partition(".")[0] in _INHERITED:
        return True
    return value_at(request.hyperparams, key, _ABSENT) is not _ABSENT


def _try_out(
    space: Space, request: TrainRequest, values: dict[str, Any], record: Algorithm
) -> None:
    """Refuse now a bound or a choice that no trial could train with."""
    start = overlaid(values, sampled_values(space, values, nearest_params(space, values)))
    family = family_of_id(request.env)
    is_readable_here = family and not is_python_config(request.conf_file)
    plain = request if is_readable_here else msgspec.structs.replace(request, conf_file=None)
    for key, part in space.items():
        if not (isinstance(part, Range) and part.share_of):
            for example in part.examples():
                try:
                    resolve(with_values(plain, overlaid(start, {key: example})), family, record)
                except BadInput as error:
                    raise BadInput(
                        f"In the search space: {error} A key takes one value, "
                        "{choices: [...]} or {low: ..., high: ...}."
                    ) from None


def _converted(value: Any, kind: type[Checked], where: str) -> Checked:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"An option of {where} is wrong: {error}.") from None
