"""The axes of `zoo sweep --vary`, and the options of each point on them."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from zoo.errors import BadInput
from zoo.spec.hyperparams import mapping
from zoo.spec.masking import mask
from zoo.spec.plain import to_plain
from zoo.spec.values import MAX_TEXT, parse_value

MAX_VALUES = 1000
_KEY = re.compile(r"[A-Za-z_]\w*|\w+_kwargs\.[A-Za-z_]\w*")
_OWN_AXES = {"algo": "--algos", "env": "--envs", "seed": "--seeds"}
_OPTIONS = ("n_timesteps", "env_kwargs")
"""Config keys that an option of the same name would override."""
_QUOTED_OR_MARK = re.compile(r""""[^"]*"|'[^']*'|[][(){},]""")

Variant = dict[str, Any]


def read_axes(given: Any) -> dict[str, list[Any]]:
    """From a mapping of keys to lists, or from words such as gamma:[0.9,0.99]."""
    if given is None:
        return {}
    words = given if isinstance(given, list | tuple) else [given]
    pairs = given.items() if isinstance(given, Mapping) else (_pair(word) for word in words)
    axes: dict[str, list[Any]] = {}
    for key, values in pairs:
        if not isinstance(key, str) or not _KEY.fullmatch(key):
            raise BadInput(f"--vary takes a config key or env_kwargs.NAME, and not {key!r}.")
        if flag := _OWN_AXES.get(key.removesuffix("s")):
            raise BadInput(f"{key} is no config key. List its values with {flag}.")
        if key in axes:
            raise BadInput(f"--vary names {key} twice. Put all its values in one list.")
        axes[key] = _values(key, values)
    return axes


def variants(axes: Mapping[str, list[Any]]) -> Iterator[Variant]:
    return (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))


def with_variant(options: Mapping[str, Any], variant: Variant) -> dict[str, Any]:
    """A varied key wins over the options. Those with a dot are left to `nested_values`."""
    changed = dict(options) | {key: variant[key] for key in _OPTIONS if key in variant}
    if config := config_values(variant):
        given = options.get("hyperparams")
        changed["hyperparams"] = (
            dict(given) if isinstance(given, Mapping) else mapping(given, "hyperparams")
        ) | config
    return changed


def config_values(variant: Variant) -> Variant:
    return {key: value for key, value in variant.items() if "." not in key and key not in _OPTIONS}


def nested_values(variant: Variant) -> Variant:
    return {key: to_plain(value, (key,)) for key, value in variant.items() if "." in key}


def described(variant: Variant) -> dict[str, str]:
    """Each value as text, with credentials masked."""
    texts = {}
    for key, value in variant.items():
        (shown,) = mask({key.rpartition(".")[2]: to_plain(value, (key,))}).values()
        texts[key] = shown if isinstance(shown, str) else json.dumps(shown, separators=(",", ":"))
    return texts


def _pair(word: Any) -> tuple[str, str]:
    key, colon, text = str(word).partition(":")
    if not colon:
        raise BadInput(f"--vary takes words such as 'gamma:[0.9,0.99]', and not {word!r}.")
    return key.strip(), text.strip()


def _values(key: str, given: Any) -> list[Any]:
    if isinstance(given, str) and given[:1] + given[-1:] == "[]" and len(given) <= MAX_TEXT:
        given = [parse_value(item, key) for item in _items(given[1:-1]) if item.strip()]
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = list(itertools.islice(given, MAX_VALUES + 1)) if is_list else []
    if not 0 < len(values) <= MAX_VALUES:
        raise BadInput(
            f"--vary takes a list of 1 to {MAX_VALUES:,} values for {key}, as in '{key}:[A,B]'."
        )
    return values


def _items(text: str) -> Iterator[str]:
    """Split at the outer commas, since an item such as lin_3e-4 is no Python literal."""
    depth = start = 0
    for mark in _QUOTED_OR_MARK.finditer(text):
        depth += (mark[0] in {*"([{"}) - (mark[0] in {*")]}"})
        if mark[0] == "," and not depth:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]
