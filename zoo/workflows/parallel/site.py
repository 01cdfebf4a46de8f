"""Where the runs of one command happen: their runtime, their workers and their tracker."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent.provenance import Runtime
from zoo.agent.run_folder import RunFolder
from zoo.engine.training.stop_request import StopRequest
from zoo.errors import Interrupted, ZooError
from zoo.runtime.describe import describe_runtime
from zoo.runtime.numerics import choose_numerics
from zoo.runtime.sources import keep_sources
from zoo.signals import signals_handled_by
from zoo.spec.resolve import TrainRequest, within
from zoo.spec.run_spec import Numerics, Reporting
from zoo.spec.workspace import Workspace
from zoo.store.batch_follower import BatchFollower, Member
from zoo.store.run_archives import Archive, check_store
from zoo.workflows.jobs import archived, batch, playing
from zoo.workflows.jobs.events import Emit, Event, Started
from zoo.workflows.jobs.training import TrainOrder
from zoo.workflows.parallel import executors
from zoo.workflows.parallel.board import Board
from zoo.workflows.parallel.calls import Call, Chore
from zoo.workflows.parallel.options import How, runs_own_code
from zoo.workflows.parallel.pool import Pool
from zoo.workflows.training_run import made_folder

MAX_JOBS = 1024


@dataclass(frozen=True)
class Site:
    how: How
    root: Path
    device: str
    numerics: Numerics
    runtime: Runtime
    sources: str
    pool: Pool
    board: Board
    follower: BatchFollower
    _own_code: dict[bytes, bool] = field(default_factory=dict)

    def order(self, request: TrainRequest, folder: Path) -> TrainOrder:
        return TrainOrder(
            request=msgspec.structs.replace(request, numerics=self.numerics, device=self.device),
            runtime=self.runtime,
            gate=self.how.gate,
            folder=str(folder),
            sources=self.sources,
            resume=True,
            allow_inexact=self.how.allow_inexact,
            print_tables=self.how.verbose > 1,
        )

    def train(
        self, request: TrainRequest, folder: Path, label: str, watch: Emit, group: str | None = None
    ) -> Chore[dict[str, Any]]:
        """Finish the request's run below `folder`, and track it in MLflow below `group`."""
        archive, order, runs = self._archive(folder), self.order(request, folder), []

        def see(event: Event) -> None:
            if isinstance(event, Started):
                runs.append(RunFolder(Path(event.run)))
                if not archive:
                    self.follower.tell(Member(event.run, group))
            watch(event)

        def collect() -> None:
            if archive:
                archive.fetch()
            self.follower.tell(Member(str(runs[-1].path), group, has_ended=True))

        call = Call(batch.train, order, label, self._is_alone(request), see)
        if archive:
            call = replace(call, job=archived.train, order=archived.TrainOrder(archive, order))
        try:
            result = yield call
        except Exception as error:
            with suppress(OSError, ZooError):
                if runs and not archive and runs[-1].has_died():
                    runs[-1].update_status(state="failed", reason=str(error))
                if runs:
                    collect()
            raise
        collect()
        return result

    def play(
        self, request: TrainRequest, folder: Path, label: str, **what: Any
    ) -> Chore[dict[str, Any]]:
        """Score an agent that `train` has left below `folder`."""
        archive = self._archive(folder)
        order = playing.PlayOrder(
            gate=self.how.gate, numerics=self.numerics, device=self.device, **what
        )
        call = Call(playing.play, order, label, self._is_alone(request))
        if archive:
            call = replace(call, job=archived.play, order=archived.PlayOrder(archive, order))
        return (yield call)

    def _is_alone(self, request: TrainRequest) -> bool:
        """Remembered for all seeds, since it takes reading the config."""
        key = msgspec.json.encode(msgspec.structs.replace(request, seed=0, reporting=Reporting()))
        if key not in self._own_code:
            self._own_code[key] = runs_own_code(request)
        return self._own_code[key]

    def _archive(self, folder: Path) -> Archive | None:
        key = f"{folder.relative_to(self.root).as_posix()}.zip"
        return Archive(self.how.run_store, key, str(folder)) if self.how.run_store else None


@contextmanager
def open_site(
    how: How, requests: Sequence[TrainRequest], root: Path, *, n_jobs: int, at_most: int
) -> Iterator[Site]:
    """`n_jobs` is -1 for a worker on each core or GPU. A signal ends the block, with runs saved."""
    if n_jobs != -1:
        within(n_jobs, "--n-jobs", 1, MAX_JOBS)
    workspace, placement = Workspace.find(), executors.placement(how)
    if how.run_store:
        check_store(how.run_store)
    numerics = choose_numerics(how.numerics, placement.device)
    described = describe_runtime(placement.runtime, workspace, image=how.image)
    with signals_interrupt(), ExitStack() as stack:
        logs = {request.reporting.tensorboard_log for request in requests}
        outputs = [stack.enter_context(_made(Path(p), "-tb")) for p in logs if p]
        outputs.append(stack.enter_context(_made(root, "-f")))
        shared = root if how.executor == "ray" and not how.run_store else None
        sources = stack.enter_context(tempfile.TemporaryDirectory(prefix=".zoo-", dir=shared))
        keep_sources(Path(sources), described)
        inputs = [*_inputs(requests), *([] if how.run_store else [Path(sources)])]
        seats, launch = stack.enter_context(
            executors.executor(how, placement, numerics, described, inputs, outputs)
        )
        follower = stack.enter_context(BatchFollower(workspace, enabled=how.mlflow))
        board = Board(how.progress if how.verbose else bool(how.progress))
        stack.callback(board.close)
        pool = Pool(launch, min(seats if n_jobs == -1 else n_jobs, at_most, MAX_JOBS), board)
        stack.callback(pool.close)
        yield Site(how, root, placement.device, numerics, described, sources, pool, board, follower)


def _inputs(requests: Sequence[TrainRequest]) -> list[Path]:
    parents = [request.parent for request in requests if request.parent]
    names = {request.conf_file for request in requests}
    names |= {name for parent in parents for name in (parent.path, parent.replay_buffer)}
    paths = (Workspace.find().root / name for name in names if name)
    return sorted(path for path in paths if path.exists())


@contextmanager
def _made(folder: Path, flag: str) -> Iterator[Path]:
    """Bad input leaves no empty folder behind."""
    is_new = not folder.exists()
    try:
        yield made_folder(folder, flag)
    except ZooError:
        with suppress(OSError):
            if is_new:
                folder.rmdir()
        raise


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """Leave as Ctrl-C does, past every handler that takes an error for one run's failure."""
    stop = StopRequest()

    def leave(number: int, frame: object) -> None:
        is_first = stop.signal_number is None
        stop.receive(number, frame)
        if is_first:
            raise KeyboardInterrupt

    try:
        with signals_handled_by(leave):
            yield
    except KeyboardInterrupt:
        number = signal.Signals(stop.signal_number or signal.SIGINT)
        message = f"Stopped by {number.name}. The same command goes on from here."
        raise Interrupted(message, 128 + number) from None
