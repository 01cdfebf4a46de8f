"""`zoo resume`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from zoo.agent.folders import make_folder
from zoo.agent.gate import check_spec
from zoo.agent.refs import find_run, stored_code
from zoo.experiments.session import tracked
from zoo.experiments.training import TrainResult, train_result
from zoo.jobs.handlers import training
from zoo.jobs.launcher import Launcher, files_read_by
from zoo.jobs.placement import describe_placement, place_run, restore_image
from zoo.jobs.tasks import Call
from zoo.runtime.numerics import choose_numerics
from zoo.spec.options.declaration import Ref, option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import STEPS, CodeOptions
from zoo.spec.options.training import SessionOptions
from zoo.spec.workspace import Workspace
from zoo.tracking.follower import Follower


@dataclass(frozen=True)
class ResumeOptions(SessionOptions, CodeOptions):
    """Which run"""

    run: Ref = required("a run folder, or algo/env for the newest", words="positional")
    _: KW_ONLY
    n_timesteps: int | None = option(
        None, "train a finished run on to this many steps in all", "-n", between=STEPS
    )


@takes(ResumeOptions)
def resume(options: ResumeOptions, workspace: Workspace) -> TrainResult:
    """Finish a run that was stopped, with the result that it would have had without the stop.

    With `n_timesteps`, train a finished run on.

    Example:
        >>> zoo.resume("runs/ppo/CartPole-v1_1").digest
    """
    run = find_run(workspace, options.run)
    spec = check_spec(run.path, run.spec(), options)
    placement = place_run(workspace, run.provenance(), run, spec.device, options)
    recorded = run.provenance().runtime
    if options.image and options.image == recorded.image:
        restore_image(workspace, recorded, run, options.trust)
    job = training.ResumeJob(
        run=str(run.path),
        runtime=describe_placement(placement, workspace),
        gate=options.gate_for(spec),
        stored_code=stored_code(run, recorded, options),
        new_budget=options.n_timesteps,
        allow_inexact=options.allow_inexact,
        print_tables=options.verbose > 1,
    )
    logs = [make_folder(path, "-tb") for path in [spec.reporting.tensorboard_log] if path]
    numerics = choose_numerics(spec.numerics, spec.device)
    inputs = files_read_by(spec, workspace, recorded)
    launcher = Launcher(workspace, placement, numerics, inputs, [run.path, *logs], options.bars)
    with Follower(workspace, mlflow=options.mlflow) as follower:
        trained = launcher.result_of(tracked(Call(training.resume, job), follower))
    return train_result(trained, follower)
