"""Train an agent."""

from __future__ import annotations

import argparse

from zoo.cli import flags, resume
from zoo.cli.flags import count
from zoo.cli.output import Output
from zoo.errors import BadInput
from zoo.spec.hyperparams import switch
from zoo.workflows.train import train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    job = parser.add_argument_group("what to train")
    job.add_argument("--algo", default="ppo", help="the algorithm (ppo)")
    job.add_argument("--env", default="CartPole-v1", help="the env id (CartPole-v1)")
    job.add_argument("-n", "--n-timesteps", type=count, help="steps (the config's)")
    job.add_argument("--seed", type=count, help="the seed (drawn, printed and saved)")
    job.add_argument("-conf", "--conf-file", help="YAML, .py or a module (the catalogue)")
    job.add_argument("--preset", metavar="NAME", help="other values of ours, such as cpu")
    flags.add_key_values(job, "-params", "--hyperparams", help="replace keys of the config")
    flags.add_key_values(job, "--env-kwargs", help="replace the config's env_kwargs")
    flags.add_gym_packages(job)
    job.add_argument("--vec-env", choices=("dummy", "subproc"), default="dummy")
    job.add_argument("-i", "--trained-agent", metavar="REF", help="fine-tune this agent")
    job.add_argument("--truncate-last-trajectory", default="true", help=argparse.SUPPRESS)
    job.add_argument("--trial-id", type=count, metavar="N", help="take a study's trial's values")
    job.add_argument("--study-name", help="with --trial-id: the study")
    job.add_argument("--storage", metavar="URL", help="with --trial-id: where the study is kept")
    flags.add_version_check(job)

    kept = parser.add_argument_group("what to keep (none of it changes the agent)")
    kept.add_argument("-f", "--log-folder", metavar="DIR", help="where runs go (runs/)")
    kept.add_argument("-uuid", "--uuid", action="store_true", help="end the folder in a UUID")
    kept.add_argument("--eval-freq", type=count, default=25_000, help="steps (25000); 0 is off")
    kept.add_argument("--eval-episodes", type=count, default=5, help="in each evaluation (5)")
    kept.add_argument("--n-eval-envs", type=count, default=1, help="that evaluate at once (1)")
    flags.add_key_values(kept, "--eval-env-kwargs", help="in place of the env's, to evaluate")
    kept.add_argument("--save-freq", type=count, default=-1, help="steps between checkpoints")
    kept.add_argument("--save-replay-buffer", action="store_true", help="at the end, for -i")
    kept.add_argument("-tb", "--tensorboard-log", metavar="DIR", help="write TensorBoard logs")
    kept.add_argument("--log-interval", type=int, default=-1, help="-1 is SB3's; -2 is off")
    kept.add_argument(
        "--resume-interval", type=float, metavar="SECONDS", help="between saves of the state (300)"
    )

    how = parser.add_argument_group("how to run")
    how.add_argument("--resume", action="store_true", help="go on with this spec's run, if any")
    how.add_argument("--engine", choices=("auto", "sb3", "fast"), default="auto")
    how.add_argument("--numerics", choices=("portable", "native"), help="(portable on x86-64)")
    how.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps (auto)")
    how.add_argument(
        "--allow-nondeterministic",
        action="store_true",
        help="on a GPU, allow operations that have no deterministic kernel (recorded in the spec)",
    )
    how.add_argument("--num-threads", type=int, help="part of the spec (1 or 2, by the job)")
    resume.add_training_flags(how)

    wandb = parser.add_argument_group("Weights & Biases")
    wandb.add_argument("--track", action="store_true", help="mirror the run there too")
    wandb.add_argument("--wandb-project-name", default="sb3", metavar="NAME", help="(sb3)")
    wandb.add_argument("--wandb-entity", metavar="NAME", help="a team (your default)")
    wandb.add_argument("--wandb-group", metavar="NAME")
    wandb.add_argument("-tags", "--wandb-tags", nargs="+", default=[], metavar="TAG")


def run(args: argparse.Namespace) -> Output:
    if not switch(args.truncate_last_trajectory, "--truncate-last-trajectory"):
        raise BadInput(
            "-i starts new episodes, so a replay buffer's open ones are always closed. "
            "`zoo resume` goes on in the middle of an episode."
        )
    if args.trial_id is not None:
        from zoo.workflows.tuning.stored import Places, trial_values

        study = Places(args.study_name, args.storage, args.log_folder)
        values, config = trial_values(args.trial_id, args.algo, args.env, study)
        args.hyperparams = values | (args.hyperparams or {})
        args.conf_file = args.conf_file or (None if args.preset else config)
    elif args.study_name or args.storage:
        raise BadInput("--study-name and --storage need --trial-id. To tune, use `zoo tune`.")
    left_out = ("truncate_last_trajectory", "trial_id", "study_name", "storage")
    return resume.summary(train(**flags.arguments(args, *left_out)))
