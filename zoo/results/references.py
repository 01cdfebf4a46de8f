"""The two scores of an env that become 0 and 1 when envs are compared."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from zoo.errors import BadInput
from zoo.spec.env_ids import without_version
from zoo.spec.yaml_files import read_yaml

FILE_NAME = "reference_scores.yaml"

References = list[dict[str, tuple[float, float]]]
"""One mapping for each file, in order of precedence."""


def read_references(own_files: Iterable[Path] = ()) -> References:
    """The user's files in order of precedence, then the built-in one."""
    return [_read(path) for path in (*own_files, Path(__file__).with_name(FILE_NAME))]


def reference_of(env: str, references: References) -> tuple[float, float] | None:
    """An entry names an env id, or the id without its version and Atari's affixes."""
    name = re.sub(r"^ALE/|NoFrameskip$", "", without_version(env))
    return next((file[key] for file in references for key in (env, name) if key in file), None)


def _read(path: Path) -> dict[str, tuple[float, float]]:
    form = "Give each env a line such as `MyEnv-v0: [-200, 250]`: its low score, then its high one."
    try:
        entries = msgspec.convert(
            read_yaml(path) or {}, dict[str, tuple[float, float]], strict=False
        )
    except msgspec.ValidationError as error:
        raise BadInput(f"{path} holds no reference scores: {error}. {form}") from None
    for env, (low, high) in entries.items():
        if low == high or not math.isfinite(high - low):
            raise BadInput(f"{path} must give {env} two different finite scores. {form}")
    return entries
