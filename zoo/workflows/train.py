"""`zoo train`."""

from __future__ import annotations

import importlib.util
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent.config_entry import observation_keys
from zoo.agent.gate import GateOptions, check_spec
from zoo.agent.manifest import read_manifest
from zoo.agent.refs import Ref
from zoo.errors import BadInput
from zoo.runtime.describe import describe_runtime
from zoo.runtime.numerics import choose_numerics
from zoo.runtime.sources import keep_sources
from zoo.spec.algorithms import DEFAULT_ALGORITHM, algorithm
from zoo.spec.config import is_python_config, preset_config
from zoo.spec.families import family_of_id
from zoo.spec.plain import to_plain
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import Engine, Numerics, Parent, VecEnvKind
from zoo.spec.workspace import Workspace
from zoo.store.wandb_tracking import WandbOptions, require_wandb
from zoo.workflows.jobs import training
from zoo.workflows.jobs.placement import Placement, place
from zoo.workflows.locate import locate
from zoo.workflows.training_run import TrainResult, made_folder, run_training


def train(
    algo: str = DEFAULT_ALGORITHM,
    env: str = "CartPole-v1",
    *,
    n_timesteps: int | None = None,
    seed: int | None = None,
    conf_file: Ref | None = None,
    preset: str | None = None,
    hyperparams: Mapping[str, Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    eval_env_kwargs: Mapping[str, Any] | None = None,
    gym_packages: Iterable[str] = (),
    vec_env: VecEnvKind = "dummy",
    trained_agent: Ref | None = None,
    log_folder: Ref | None = None,
    uuid: bool = False,
    eval_freq: int = 25_000,
    eval_episodes: int = 5,
    n_eval_envs: int = 1,
    save_freq: int = -1,
    save_replay_buffer: bool = False,
    log_interval: int = -1,
    tensorboard_log: Ref | None = None,
    resume: bool = False,
    resume_interval: float | None = None,
    allow_inexact: bool = False,
    engine: Engine = "auto",
    numerics: Numerics | None = None,
    device: str = "auto",
    allow_nondeterministic: bool = False,
    num_threads: int | None = None,
    runtime: str | None = None,
    image: str | None = None,
    strict: bool = False,
    allow_mismatch: bool = False,
    trust: Iterable[str] = (),
    mlflow: bool = True,
    track: bool = False,
    wandb_project_name: str = "sb3",
    wandb_entity: str | None = None,
    wandb_group: str | None = None,
    wandb_tags: Iterable[str] = (),
    progress: bool | None = None,
    verbose: int = 1,
) -> TrainResult:
    """Train an agent. The arguments are the flags of `zoo train`."""
    if resume and (seed is None or seed < 0):
        raise BadInput("--resume finds a run by its spec, so it needs a --seed.")
    workspace = Workspace.find()
    if track:
        require_wandb()
    wandb = WandbOptions(
        folder=os.environ.get("WANDB_DIR") or str(workspace.local_state),
        project=wandb_project_name,
        entity=wandb_entity,
        group=wandb_group,
        tags=(wandb_tags,) if isinstance(wandb_tags, str) else tuple(wandb_tags),
    )
    gate = GateOptions(strict=strict, allow_mismatch=allow_mismatch, trust=tuple(trust))
    parent, inherited = parent_of(trained_agent, algo, gate, env) if trained_agent else (None, {})
    root = Path(log_folder or workspace.runs).expanduser().absolute()
    tensorboard = Path(tensorboard_log).expanduser().absolute() if tensorboard_log else None
    request = checked_request(
        algo=algo,
        env=env,
        seed=secrets.randbits(31) if seed is None or seed < 0 else seed,
        n_timesteps=n_timesteps if n_timesteps and n_timesteps > 0 else None,
        conf_file=preset_config(preset, config_name(conf_file, workspace)),
        hyperparams=to_plain(hyperparams or {}) | inherited,
        env_kwargs=to_plain(env_kwargs, ("env_kwargs",)),
        gym_packages=[gym_packages] if isinstance(gym_packages, str) else list(gym_packages),
        vec_env=vec_env,
        parent=parent,
        engine=engine,
        numerics=numerics or "portable",
        allow_nondeterministic=allow_nondeterministic,
        threads=num_threads if num_threads and num_threads > 0 else None,
        reporting={
            "eval_freq": eval_freq,
            "eval_episodes": eval_episodes,
            "n_eval_envs": n_eval_envs,
            "eval_env_kwargs": to_plain(eval_env_kwargs, ("eval_env_kwargs",)),
            "save_freq": save_freq,
            "save_replay_buffer": save_replay_buffer,
            "resume_interval": resume_interval,
            "log_interval": log_interval,
            "tensorboard_log": tensorboard and str(tensorboard),
        },
    )
    placement = place(
        runtime, "cpu" if (numerics, device) == ("portable", "auto") else device, image
    )
    numerics = choose_numerics(numerics, placement.device)
    request = msgspec.structs.replace(request, numerics=numerics, device=placement.device)
    _check_env_before_any_build(request, placement)
    described = describe_runtime(placement.runtime, workspace, image=image)
    if placement.runtime != "host":  # an edit from now on cannot change which image runs
        placement = Placement(placement.runtime, placement.device, described.image)
    inputs = [request.conf_file, *((parent.path, parent.replay_buffer) if parent else ())]
    with (
        tempfile.TemporaryDirectory(prefix="zoo-") as sources,
        _outputs(root, tensorboard) as outputs,
    ):
        keep_sources(Path(sources), described)
        order = training.TrainOrder(
            request=request,
            runtime=described,
            gate=gate,
            folder=str(root),
            sources=sources,
            with_uuid=uuid,
            resume=resume,
            allow_inexact=allow_inexact,
            print_tables=verbose > 1,
        )
        paths = [workspace.root / path for path in (sources, *inputs) if path]
        return run_training(
            training.train,
            order,
            placement,
            numerics,
            read_only=[path for path in paths if path.exists()],
            writable=outputs,
            mlflow=mlflow,
            wandb=wandb if track else None,
            progress=progress if verbose else bool(progress),
        )


def checked_request(**fields: Any) -> TrainRequest:
    """Refuse here whatever can be refused without an engine."""
    try:
        request = msgspec.convert(fields, TrainRequest, strict=False, from_attributes=True)
    except msgspec.ValidationError as error:
        raise BadInput(f"An argument of train is wrong: {error}.") from None
    algorithm(request.algo)
    runnable_env(request.env)
    family = family_of_id(request.env)
    if not is_python_config(request.conf_file) and (family or not request.conf_file):
        resolve(request, family)
    return request


def _check_env_before_any_build(request: TrainRequest, placement: Placement) -> None:
    """A misspelt id need not wait for an image, where this machine can tell."""
    is_plain_id = not request.gym_packages and ":" not in request.env and not placement.image
    in_doubt = (
        is_plain_id and not is_python_config(request.conf_file) and not family_of_id(request.env)
    )
    if placement.runtime != "host" and in_doubt and importlib.util.find_spec("ale_py"):
        from zoo.engine.envs.registry import register

        register(request.env, ())


def config_name(conf_file: Ref | None, workspace: Workspace) -> str | None:
    """A file in the workspace is named from its root, so that the workspace can move."""
    if conf_file is None:
        return None
    name = os.fspath(conf_file)
    if is_python_config(name) and not name.endswith(".py"):
        return name
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise BadInput(f"There is no config file {path}. Check --conf-file.")
    return str(path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path)


def parent_of(
    ref: Ref, algo: str, gate: GateOptions, env: str | None = None
) -> tuple[Parent, dict[str, Any]]:
    """The agent to fine-tune, and the settings that its networks were built with."""
    found = locate(ref, gate=gate, env=env)
    manifest = read_manifest(found.folder)
    spec = check_spec(found.folder, manifest.spec, gate.trust)
    if spec.algo != algo:
        raise BadInput(f"{ref} is a {spec.algo} agent. Fine-tune it with --algo {spec.algo}.")
    buffer = found.run.replay_buffer if found.run and manifest.kind == "final" else None
    kept_buffer = str(buffer) if buffer and buffer.is_dir() else None
    inherited = {"policy": spec.policy, "policy_kwargs": spec.hyperparams.get("policy_kwargs")}
    if "use_sde" in algorithm(algo).arguments:
        inherited["use_sde"] = spec.hyperparams.get("use_sde", False)
    if manifest.origin:  # its wrappers may no longer be those of the catalogue
        inherited |= observation_keys(spec)
    return Parent(manifest.digest, str(found.folder), kept_buffer), inherited


@contextmanager
def _outputs(root: Path, tensorboard: Path | None) -> Iterator[list[Path]]:
    """A container needs its folders made first. Those that stay empty go again."""
    wanted = {path: flag for path, flag in ((root, "-f"), (tensorboard, "-tb")) if path}
    new = [path for path in wanted if not path.exists()]
    try:
        yield [made_folder(path, flag) for path, flag in wanted.items()]
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()
