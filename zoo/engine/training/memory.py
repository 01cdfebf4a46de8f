"""Refuses a replay buffer that would not fit, before training starts."""

from __future__ import annotations

import math
import os
from pathlib import Path

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.spaces import Space
from zoo.errors import BadInput
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.run_spec import RunSpec

_DEFAULT_BUFFER_SIZE = 1_000_000
_REWARD_DONE_AND_TIMEOUT_BYTES = 12
_CGROUPS = Path("/sys/fs/cgroup")


def check_replay_buffer_fits(spec: RunSpec, venv: VecEnv) -> None:
    if not find_algorithm(spec.algo).off_policy:
        return
    copies = 1 if spec.hyperparams.get("optimize_memory_usage") else 2
    transition = copies * _bytes(venv.observation_space) + _bytes(venv.action_space)
    transition += _REWARD_DONE_AND_TIMEOUT_BYTES
    size = spec.hyperparams.get("buffer_size", _DEFAULT_BUFFER_SIZE)
    needed, memory = size * transition, memory_limit()
    if needed > memory:
        fitting = int(float(f"{0.6 * memory / transition:.1g}"))
        raise BadInput(
            f"A replay buffer of {size:,} steps needs {needed / 1e9:,.1f} GB, and the memory here "
            f"is {memory / 1e9:,.1f} GB. Make it smaller, as in -params buffer_size:{fitting}."
        )


def memory_limit() -> int:
    """The machine's memory, or less where a container or a cluster job sets a limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.is_file() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            version_2 = _CGROUPS / level / "memory.max"
            version_1 = _CGROUPS / "memory" / level / "memory.limit_in_bytes"
            texts = [
                path.read_text().strip()
                for path in (version_2, version_1)
                if os.access(path, os.R_OK)
            ]
            limits += [int(text) for text in texts if text.isdigit()]
    return min(limits)


def _bytes(space: Space) -> int:
    if isinstance(space, spaces.Dict):
        return sum(map(_bytes, space.values()))
    return math.prod(space.shape or ()) * np.dtype(space.dtype).itemsize
