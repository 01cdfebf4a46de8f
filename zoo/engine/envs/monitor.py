"""SB3's Monitor, which can also say how an open episode stands and which info keys are missing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from stable_baselines3.common.monitor import Monitor

from zoo.engine.wrappers import Env, Step
from zoo.errors import did_you_mean

MISSING_KEYWORD = "missing_keyword"
"""In `info["episode"]`, the error for the run to raise. Raising here would end a worker."""

_ADDED_BY_LIBRARIES = ("episode", "terminal_observation", "TimeLimit.truncated")


class EpisodeMonitor(Monitor[Any, Any]):
    def __init__(self, env: Env, info_keywords: Iterable[str] = (), **settings: Any) -> None:
        super().__init__(env, **settings)
        self.logged_keywords = tuple(info_keywords)

    def step(self, action: Any) -> Step:
        result = super().step(action)
        if self.logged_keywords and self.needs_reset:
            info = result[4]
            info["episode"] |= {key: info.get(key) for key in self.logged_keywords}
            if problem := missing_keyword(self.logged_keywords, info):
                info["episode"][MISSING_KEYWORD] = problem
        return result

    def episode_so_far(self) -> dict[str, Any]:
        return {"r": round(sum(self.rewards), 6), "l": len(self.rewards)}


def missing_keyword(keywords: Iterable[str], info: Mapping[Any, Any]) -> str | None:
    missing = next((key for key in keywords if key not in info), None)
    if missing is None:
        return None
    present = [str(key) for key in info if key not in _ADDED_BY_LIBRARIES]
    return (
        f"monitor_kwargs.info_keywords names {missing!r}, which the env's info lacks at the end of "
        f"an episode.{did_you_mean(missing, present)} It has {', '.join(present) or 'no keys'}."
    )
