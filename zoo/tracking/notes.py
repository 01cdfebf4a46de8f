"""What a Follower and its process say to each other, as one line of JSON each."""

from __future__ import annotations

import msgspec


class GroupNote(msgspec.Struct, frozen=True, tag=True, kw_only=True):
    """The state of a study or a trial. A later note with the same key replaces it."""

    key: str
    name: str
    env: str
    started: float
    parent: str | None = None
    status: str = "RUNNING"
    params: dict[str, str] = {}
    tags: dict[str, str] = {}
    metrics: dict[str, dict[int, float]] = {}
    """Each by step."""


class RunNote(msgspec.Struct, frozen=True, tag=True):
    key: str
    """The run's folder."""
    parent: str | None = None
    has_ended: bool = False


Note = GroupNote | RunNote


class WandbSettings(msgspec.Struct, frozen=True, kw_only=True):
    folder: str
    """Where the client keeps its `wandb/` folder."""
    project: str
    entity: str | None = None
    group: str | None = None
    tags: tuple[str, ...] = ()


class Setup(msgspec.Struct, frozen=True):
    workspace: str
    launcher_pid: int
    mlflow: bool
    wandb: WandbSettings | None


class Outcome(msgspec.Struct):
    ids: dict[str, str] = {}
    """MLflow's run id for each note's key."""
    mlflow_problem: str | None = "the tracking process ended early"
    wandb_problem: str | None = "the tracking process ended early"
