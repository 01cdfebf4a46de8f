"""Copies of MLflow runs, laid out as run folders so that one reader serves both."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from zoo.agent.labels import add_labels
from zoo.agent.run_folder import METRICS, MetricRow, RunFolder
from zoo.errors import BadInput, RunFailed, did_you_mean
from zoo.tracking.labels import labels_in
from zoo.tracking.mlflow_compat import last_metrics
from zoo.tracking.mlflow_runs import RUN_ID_TAG
from zoo.tracking.tracker import Tracker, client_settings

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_RUN = re.compile(r"(?:runs:/)?([0-9a-f]{32})/?")
_EXPERIMENT = "mlflow:"
_FILES = ("spec.json", "provenance.json", "evaluations.npz")


def is_mlflow_ref(ref: str) -> bool:
    return ref.startswith(("runs:", _EXPERIMENT)) or bool(_RUN.fullmatch(ref))


def download_runs(tracker: Tracker, ref: str, keys: Collection[str], into: Path) -> list[Path]:
    """A folder, named by its id, for the run `runs:/ID` or for each run of `mlflow:EXPERIMENT`.

    `keys` get their whole history, and the other metrics their last value.
    """
    with client_settings():
        client = tracker.reach()
        runs = [run for run in _runs(tracker, client, ref) if RUN_ID_TAG in run.data.tags]
        try:
            folders = [_download(client, run, keys, into / run.info.run_id) for run in runs]
        except Exception as error:
            raise RunFailed(
                f"Cannot download {ref}: {tracker.explain(error)}. Check MLflow's artifact store, "
                "or name the run folders."
            ) from None
    if not (trainings := [folder for folder in folders if (folder / _FILES[0]).is_file()]):
        raise BadInput(f"{ref} holds no training run of sb3-zoo. `zoo sync` delivers run folders.")
    return trainings


def _runs(tracker: Tracker, client: MlflowClient, ref: str) -> Iterator[Run]:
    from mlflow import MlflowException

    if match := _RUN.fullmatch(ref):
        try:
            yield client.get_run(match[1])
        except MlflowException as error:
            raise BadInput(
                f"MLflow at {tracker.address} does not give {ref}: {tracker.explain(error)}. "
                "`zoo ui` shows its runs."
            ) from None
        return
    if not ref.startswith(_EXPERIMENT):
        raise BadInput(f"{ref} is no run address. One is runs:/ and the run's 32-digit id.")
    name = ref.removeprefix(_EXPERIMENT)
    found = map(
        client.get_experiment_by_name, [name, tracker.names.experiment(name)] if name else []
    )
    if (experiment := next(filter(None, found), None)) is None:
        hint = did_you_mean(name, (each.name for each in client.search_experiments()))
        raise BadInput(
            f"MLflow at {tracker.address} has no experiment {name!r}.{hint} By default, each is "
            "named after its env."
        )
    token, ids = None, [experiment.experiment_id]
    while True:
        page = client.search_runs(ids, order_by=["start_time ASC"], page_token=token)
        yield from page
        if not (token := page.token):
            return


def _download(client: MlflowClient, run: Run, keys: Collection[str], folder: Path) -> Path:
    run_id = run.info.run_id
    folder.mkdir(parents=True, exist_ok=True)
    for file in client.list_artifacts(run_id):
        if file.path in _FILES:
            client.download_artifacts(run_id, file.path, str(folder))
    add_labels(RunFolder(folder), labels_in(run.data.tags))
    rows: dict[tuple[int, int], dict[str, float]] = defaultdict(dict)
    rows[0, run.info.start_time] = {}
    for last in last_metrics(run):
        for point in client.get_metric_history(run_id, last.key) if last.key in keys else [last]:
            rows[point.step, point.timestamp][point.key] = point.value
    lines = (MetricRow(step, time / 1000, rows[step, time]) for step, time in sorted(rows))
    (folder / METRICS).write_bytes(msgspec.json.Encoder().encode_lines(lines))
    return folder
