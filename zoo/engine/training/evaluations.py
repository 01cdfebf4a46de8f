"""The evaluations of a run, as evaluations.npz holds them."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from zoo.agent import atomic
from zoo.engine.inference.evaluate import Episode


@dataclass
class Evaluations:
    seed: int
    columns: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, step: int, episodes: list[Episode]) -> dict[str, float]:
        """Keep one evaluation, and return its metrics under SB3's names."""
        row: dict[str, Any] = {
            "timesteps": step,
            "results": [episode.reward for episode in episodes],
            "ep_lengths": [episode.length for episode in episodes],
            "successes": [episode.success for episode in episodes],
            "seeds": [self.seed + index for index in range(len(episodes))],
        }
        for name, value in row.items():
            self.columns.setdefault(name, []).append(value)
        metrics = {
            "eval/mean_reward": fmean(row["results"]),
            "eval/mean_ep_length": fmean(row["ep_lengths"]),
        }
        if any(success is not None for success in row["successes"]):
            metrics["eval/success_rate"] = fmean(map(bool, row["successes"]))
        return metrics

    def mean_rewards(self) -> list[float]:
        return list(map(fmean, self.columns["results"]))

    def newest_is_best(self) -> bool:
        *earlier, newest = self.mean_rewards()
        return all(newest > mean for mean in earlier) and np.isfinite(newest)

    def write(self, path: Path) -> None:
        if not self.columns:
            path.unlink(missing_ok=True)
            return
        arrays: dict[str, Any] = {name: np.array(column) for name, column in self.columns.items()}
        successes = arrays.pop("successes")
        if any(success is not None for success in successes.flat):
            arrays["successes"] = successes.astype(bool)
        content = io.BytesIO()
        np.savez(content, **arrays)
        atomic.write_bytes(path, content.getvalue())
