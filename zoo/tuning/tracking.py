"""A study in MLflow: the study holds its trials, and a trial the runs of its seeds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from zoo.agent.run_folder import find_runs
from zoo.spec.resolve import runnable_env
from zoo.tracking.follower import Follower
from zoo.tracking.notes import GroupNote
from zoo.tuning.results import TuneResult
from zoo.tuning.settings import Record

_STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}


def trial_folder(study_folder: Path, number: int) -> Path:
    return study_folder / f"trial_{number}"


class StudyTracker:
    def __init__(self, follower: Follower, record: Record, name: str) -> None:
        self._follower, self._record, self._name = follower, record, name

    def study(self, status: str, result: TuneResult | None = None) -> None:
        settings = self._record.settings
        fields = {k: v for k, v in settings.masked().items() if k not in ("values", "space")}
        fields |= {f"space.{key}": part for key, part in settings.masked()["space"].items()}
        tags = {"zoo.best_trial": str(result.best_trial)} if result else {}
        values = (
            {t.number: t.value for t in result.trials if t.state == "COMPLETE"} if result else {}
        )
        self._send(
            key=self._record.id,
            name=self._name,
            started=self._record.started,
            status=status,
            params=_as_text(fields),
            tags=tags,
            metrics={"trial_value": values},
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        self.study("RUNNING")
        try:
            yield
        except BaseException as error:
            self.study("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise

    def trial(self, trial: FrozenTrial) -> str:
        key = f"{self._record.id}-{trial.number}"
        tags = {"zoo.trial": str(trial.number), "zoo.state": trial.state.name.lower()}
        if reason := trial.user_attrs.get("reason"):
            tags["zoo.reason"] = reason
        value = {} if trial.value is None else {"value": {0: trial.value}}
        self._send(
            key=key,
            name=f"trial {trial.number}",
            started=trial.datetime_start.timestamp() if trial.datetime_start else 0.0,
            parent=self._record.id,
            status=_STATUS.get(trial.state, "RUNNING"),
            params=_as_text(trial.user_attrs.get("sampled", {})),
            tags=tags,
            metrics={"score": trial.intermediate_values} | value,
        )
        return key

    def everything(self, trials: list[FrozenTrial], result: TuneResult) -> None:
        is_running = any(trial.state == TrialState.RUNNING for trial in trials)
        self.study("RUNNING" if is_running else "FINISHED", result)
        for trial in trials:
            key = self.trial(trial)
            for run in find_runs(trial_folder(result.folder, trial.number)):
                self._follower.follow(run, key, has_ended=True)

    def _send(self, **fields: Any) -> None:
        self._follower.send(GroupNote(env=runnable_env(self._record.settings.env), **fields))


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}
