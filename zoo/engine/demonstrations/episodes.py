"""Episodes as plain arrays in one safetensors file, which needs no Minari in an image."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from zoo.agent import atomic
from zoo.agent.manifest import tensor_digest
from zoo.engine.spaces import Space, describe, rebuild
from zoo.errors import BadInput

MAX_BYTES = 2**32
STEP_COLUMNS = ("actions", "rewards", "terminations", "truncations")

Episode = dict[str, Any]
"""An array for each of STEP_COLUMNS, and `observations`, which has one row more."""


def each_part(function: Callable[..., Any], *batches: Any) -> Any:
    """Apply `function` to arrays, or to each entry of dicts of arrays."""
    if isinstance(batches[0], dict):
        return {key: function(*(batch[key] for batch in batches)) for key in batches[0]}
    return function(*batches)


def rows(batch: Any, index: Any) -> Any:
    return each_part(lambda part: np.array(part[index]), batch)


def joined(batches: Sequence[Any]) -> Any:
    return each_part(lambda *parts: np.concatenate(parts), *batches)


def size_of(episode: Episode) -> int:
    observed = episode["observations"]
    parts = observed.values() if isinstance(observed, dict) else [observed]
    return sum(part.nbytes for part in (*parts, episode["actions"]))


@dataclass(frozen=True)
class Episodes:
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, episodes: Sequence[Episode], observations: Space, actions: Space) -> Episodes:
        arrays = {name: joined([each[name] for each in episodes]) for name in STEP_COLUMNS}
        observed = joined([each["observations"] for each in episodes])
        if isinstance(observed, dict):
            arrays |= {f"observations/{key}": part for key, part in observed.items()}
        else:
            arrays["observations"] = observed
        arrays["lengths"] = np.array([len(each["rewards"]) for each in episodes], np.int64)
        spaces = json.dumps([describe(observations), describe(actions)]).encode()
        return cls(arrays | {"spaces": np.frombuffer(spaces, np.uint8)})

    @classmethod
    def read(cls, path: Path) -> Episodes:
        try:
            return cls(safetensors.numpy.load_file(path))
        except (OSError, safetensors.SafetensorError) as error:
            raise BadInput(f"{path} is damaged: {error}. Restore it from a copy.") from None

    def write(self, path: Path) -> None:
        atomic.write_bytes(path, safetensors.numpy.save(self.arrays))

    @property
    def digest(self) -> str:
        return tensor_digest({"episodes": self.arrays})

    @property
    def spaces(self) -> list[Space]:
        """Of the observations and of the actions."""
        return [rebuild(space) for space in json.loads(self.arrays["spaces"].tobytes())]

    def __iter__(self) -> Iterator[Episode]:
        named = ((name.partition("/"), array) for name, array in self.arrays.items())
        parts = {key: array for (_, slash, key), array in named if slash}
        observed, start = parts or self.arrays["observations"], 0
        for number, length in enumerate(self.arrays["lengths"].tolist()):
            episode = {name: self.arrays[name][start : start + length] for name in STEP_COLUMNS}
            first = start + number
            yield episode | {"observations": rows(observed, slice(first, first + length + 1))}
            start += length
