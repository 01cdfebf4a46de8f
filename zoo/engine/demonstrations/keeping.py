"""Keeps the episodes that an agent is scored on."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from zoo.engine.demonstrations.episodes import MAX_BYTES, Episode, each_part, joined, rows, size_of
from zoo.errors import BadInput


class EpisodeKeeper:
    """Where a wrapper ends an episode early, as at the loss of a life, each part is one."""

    def __init__(self) -> None:
        self._by_seed: dict[int, list[Episode]] = {}
        self._open: dict[int, list[Episode]] = {}
        self._seed = self._bytes = 0

    def begin(self, seed: int, observations: Any, n_envs: int) -> None:
        """Env i has been reset with `seed + i`."""
        self._seed, self._open = seed, {env: [] for env in range(n_envs)}
        self._before = rows(observations, slice(None))

    def add(self, actions: np.ndarray, result: tuple[Any, ...], scored: Collection[int]) -> None:
        """`result` is that of the envs' step, and `scored` the envs whose episode it ended."""
        observations, rewards, dones, infos = result
        for env, steps in list(self._open.items()):
            info, one = infos[env], slice(env, env + 1)
            is_terminal = bool(dones[env]) and not info.get("TimeLimit.truncated")
            has_ended = bool(dones[env]) or env in scored
            step = {
                "observations": rows(self._before, one),
                "actions": rows(actions, one),
                "rewards": np.array(rewards[one], np.float64),
                "terminations": np.array([is_terminal]),
                "truncations": np.array([has_ended and not is_terminal]),
            }
            steps.append(step)
            self._bytes += size_of(step)
            if has_ended:
                episode = {name: joined([each[name] for each in steps]) for name in step}
                last = rows(observations, one)
                last = (
                    each_part(_as_row, info["terminal_observation"], last) if dones[env] else last
                )
                episode["observations"] = joined([episode["observations"], last])
                self._by_seed.setdefault(self._seed + env, []).append(episode)
                steps.clear()
            if env in scored:
                del self._open[env]
        self._before = rows(observations, slice(None))
        if self._bytes > MAX_BYTES:
            raise BadInput(f"The episodes are over the limit of {MAX_BYTES >> 30} GiB. Save fewer.")

    def episodes(self, seeds: range) -> list[Episode]:
        return [episode for seed in seeds for episode in self._by_seed[seed]]


def _as_row(value: Any, like: np.ndarray) -> np.ndarray:
    return np.array(value, like.dtype).reshape(like.shape)
