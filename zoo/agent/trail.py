"""The trail of state hashes, used to find the first step at which two runs diverge.

Row i is written when the envs have made i steps and the learner has chosen its next actions. It
holds the low 16 bits of three CRC-32s: of all that the envs have returned, of the weights as last
hashed, and of all actions. So a difference persists in every later row, and each row misses it
with probability 1/65,536.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

ROW = struct.Struct("<HHH")


class Divergence(msgspec.Struct, frozen=True):
    step: int
    """The first recorded step that differs."""
    last_equal_step: int | None
    source: Literal["env", "learner", "unknown"]
    """Which diverged first. Unknown when both changed between two rows of a sampled trail."""


def sample(trail: bytes) -> dict[int, str]:
    """About a hundred rows of a million, closest together at the start."""
    count, index, indices = len(trail) // ROW.size, 0, []
    while index < count:
        indices.append(index)
        index += 1 + index // 8
    return {i: _row(trail, i).hex() for i in ([*indices, count - 1] if count else [])}


def compare(
    recorded: bytes | Mapping[int, str], trail: bytes, n_envs: int
) -> tuple[Divergence | None, int | None]:
    """The first divergence from a whole or a sampled trail, and the last step found equal."""
    rows: Iterable[tuple[int, bytes]]
    if isinstance(recorded, bytes):
        count = min(len(recorded), len(trail)) // ROW.size
        skipped = max(count - 1, 0) if recorded.startswith(trail[: count * ROW.size]) else 0
        rows = ((index, _row(recorded, index)) for index in range(skipped, count))
    else:
        rows = ((index, bytes.fromhex(row)) for index, row in sorted(recorded.items()))
    equal = None
    for index, row in rows:
        new_row = _row(trail, index)
        if len(new_row) < ROW.size:
            break
        if new_row != row:
            env_differs, learner_differs = new_row[:2] != row[:2], new_row[2:] != row[2:]
            follows_an_equal_row = index == 0 or equal == (index - 1) * n_envs
            source: Literal["env", "learner", "unknown"] = "learner"
            if env_differs:
                source = "env" if follows_an_equal_row or not learner_differs else "unknown"
            return Divergence(index * n_envs, equal, source), equal
        equal = index * n_envs
    return None, equal


def _row(trail: bytes, index: int) -> bytes:
    return trail[index * ROW.size : (index + 1) * ROW.size]
