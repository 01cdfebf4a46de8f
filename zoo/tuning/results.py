"""What `zoo tune` hands back."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec


class Interval(msgspec.Struct, frozen=True):
    """An aggregate over seeds, with its 95% bootstrap interval where there are several."""

    value: float
    low: float | None
    high: float | None


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    state: str
    """COMPLETE, PRUNED, FAIL or RUNNING."""
    value: float | None
    scores: list[float]
    """Of each seed that it finished."""
    sampled: dict[str, Any]
    runs: list[Path]
    reason: str | None


class Finalist(msgspec.Struct, frozen=True):
    number: int
    scores: list[float | None]
    result: Interval | None
    """None if it failed on a seed."""


class TuneResult(msgspec.Struct, kw_only=True):
    study_name: str
    storage: str
    folder: Path
    trials: list[Trial]
    table: Path
    plots: list[Path] = []
    seeds: list[int] = []
    final_seeds: list[int] = []
    finalists: list[Finalist] = []
    """Best first."""
    best_trial: int | None = None
    best_value: float | None = None
    """The winner's value in the search. `finalists` has its score on unused seeds."""
    gain: Interval | None = None
    """The winner's over trial 0, on unused seeds."""
    best_config: Path | None = None
    configs: list[Path] = []
    train_command: str | None = None
    mlflow_run_id: str | None = None
