"""From the files of one foreign agent to a spec and tensors that have passed the gate."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from zoo.agent.foreign import env_changes
from zoo.agent.foreign.archives import open_model, reading, recorded_versions
from zoo.agent.foreign.arrays import as_array
from zoo.agent.foreign.hyperparams import Unreadable, plain, training_values
from zoo.agent.foreign.networks import Networks, modernise, split_goal_inputs
from zoo.agent.foreign.objects import Statistics, as_space, as_statistics, simplified
from zoo.agent.foreign.own_classes import advice_on_named, advice_on_pickled
from zoo.agent.foreign.pickled_classes import PickledClasses
from zoo.agent.foreign.pickles import describe_pickle
from zoo.agent.foreign.saved_model import SavedModel
from zoo.agent.foreign.settings import read_settings
from zoo.agent.foreign.sources import Hints, Model, Source
from zoo.agent.gate import GateOptions, check_original_versions, check_spec
from zoo.agent.manifest import POLICY, STATISTICS
from zoo.errors import BadInput, GateRefused
from zoo.spec import components
from zoo.spec.algorithms import algorithm
from zoo.spec.config import find_entry
from zoo.spec.env_ids import NO_ENV, retirement_notice, successor, why_gone
from zoo.spec.families import family_of_id
from zoo.spec.hyperparams import mapping, parsed
from zoo.spec.plain import OBJECT, to_plain
from zoo.spec.resolve import MAX_ENVS, MAX_SEED, runnable_env
from zoo.spec.run_spec import RunSpec
from zoo.spec.workspace import Workspace

EnvNamedBy = Literal["user", "settings", "path"]

_AROUND_THE_POLICY = (
    *("env_wrapper", "vec_env_wrapper", "env_kwargs", "normalize", "frame_stack"),
)


@dataclass(frozen=True)
class ForeignAgent:
    path: Path
    spec: RunSpec
    has_config: bool
    """Without one, its wrappers are not known."""
    env_named_by: EnvNamedBy
    observation_space: dict[str, Any]
    """As the policy sees it: stacked, and with the channels first."""
    action_space: dict[str, Any]
    tensors: dict[str, dict[str, np.ndarray]]
    scalars: dict[str, float]
    timesteps: int
    versions: dict[str, str]
    notes: list[str]


def read_agent(source: Source, files: Model, hints: Hints, gate: GateOptions) -> ForeignAgent:
    path, notes = Path(files.zip), list[str]()
    config, args = _config(source, hints), read_settings(source.args)
    with open_model(path) as archive:
        model, versions = SavedModel.read(path, archive), recorded_versions(archive)
        algo, (env, env_named_by) = model.algo(hints.algo), _env(source, args, hints)
        notes += filter(None, [retirement_notice(env)])
        networks = _networks(model, algo, versions, hints, gate, notes)
        statistics = _statistics(files, config, model, algo, source.config is not None, notes)
        if not (statistics or source.config or "normalize" in config) and _normalises(algo, env):
            notes.append("Such agents often normalise. If this one did, pass --vecnormalize.")
        tensors = {STATISTICS: statistics.tensors} if statistics else {}
        if "model_class" in model.data:
            split_goal_inputs(networks, _goal_size(model, statistics), notes)
        given = args.get("env_kwargs") or read_settings(source.env_kwargs)
        env_kwargs = plain(given, "env_kwargs") or config.get("env_kwargs")
        around = {**config, "normalize": statistics and plain(statistics.settings, "normalize")}
        timesteps = model.count("num_timesteps", 0) or 0
        seeds = [args.get("seed"), model.data.get("seed"), 0]
        spec = RunSpec(
            algo=algo,
            env_asked=env,
            env=NO_ENV if why_gone(env) else runnable_env(env),
            seed=next(seed for seed in seeds if type(seed) is int and 0 <= seed <= MAX_SEED),
            n_timesteps=model.count("_total_timesteps", 1) or max(timesteps, 1),
            policy=networks.policy,
            hyperparams=training_values(algo, model, config, notes)
            | {"policy_kwargs": networks.kwargs},
            config="imported",
            n_envs=model.count("n_envs", 1, MAX_ENVS) or 1,
            env_kwargs=mapping(env_kwargs, "env_kwargs") | hints.env_kwargs,
            gym_packages=env_changes.needed_packages(
                [*(args.get("gym_packages") or ()), *hints.gym_packages]
            ),
            env_wrappers=env_changes.current_wrappers(
                components.components(config.get("env_wrapper"), "env_wrapper"), notes
            ),
            # RL Zoo stacks frames after normalising, for every algorithm.
            vec_env_wrappers=components.vec_env_wrappers(around, None, off_policy=False),
            engine="sb3",
            device="cpu",
        )
        spec = env_changes.with_old_inputs(
            spec,
            networks.observation_space,
            tensors.get(STATISTICS, {}).get("obs_rms.var"),
            lambda: model.tensors("actor.optimizer.pth", "policy.optimizer.pth"),
            notes,
        )
        return ForeignAgent(
            path=path,
            spec=_checked(path, spec, gate),
            has_config=source.config is not None,
            env_named_by=env_named_by,
            observation_space=networks.observation_space,
            action_space=as_space(model.get("action_space")),
            tensors={POLICY: networks.weights, **tensors},
            scalars=_scalars(model),
            timesteps=timesteps,
            versions=versions,
            notes=notes,
        )


def _config(source: Source, hints: Hints) -> dict[str, Any]:
    """RL Zoo would evaluate the text in it. Here text that is not a plain value is refused."""
    config = read_settings(source.config)
    try:
        for key in config.keys() - hints.hyperparams.keys():
            if key in _AROUND_THE_POLICY:
                config[key] = plain(config[key], key)
            parsed(config[key], key)
    except BadInput as error:
        cause = f"{error} is a Python object." if isinstance(error, Unreadable) else error
        raise GateRefused(
            f"{source.config} is refused. {cause} `zoo import -params KEY:VALUE` replaces a value."
        ) from None
    return config | hints.hyperparams


def _env(source: Source, args: dict[str, Any], hints: Hints) -> tuple[str, EnvNamedBy]:
    recorded = args.get("env") if isinstance(args.get("env"), str) else None
    own = recorded or (source.named_env and re.sub("^ALE-", "ALE/", source.named_env))
    if hints.env is None:
        return own or NO_ENV, "settings" if recorded or source.config else "path"
    # A retired id says more about what it was trained on than its successor does.
    return own if own and hints.env == successor(own) else hints.env, "user"


def _checked(path: Path, spec: RunSpec, gate: GateOptions) -> RunSpec:
    try:
        return check_spec(path, spec, gate)
    except GateRefused as error:
        raise GateRefused(f"{error}{advice_on_named(spec)}") from None


def _networks(
    model: SavedModel,
    algo: str,
    versions: dict[str, str],
    hints: Hints,
    gate: GateOptions,
    notes: list[str],
) -> Networks:
    classes = PickledClasses(model)
    replaced = mapping(hints.hyperparams.get("policy_kwargs"), "policy_kwargs")
    saved = simplified(model.get("policy_kwargs") or {})
    kept = {key: value for key, value in saved.items() if key not in (*replaced, "device")}
    kwargs = to_plain(kept, ("policy_kwargs",), classes.name) | replaced
    policy = hints.hyperparams.get("policy") or to_plain(
        model.policy(algo), ("policy_class",), classes.name
    )
    if classes.places and not gate.allow_pickle:
        raise GateRefused(advice_on_pickled(model.path, classes.values))
    check_original_versions(model.path, versions, gate, opens_pickle=bool(classes.places))
    if classes.places:
        kept_in = classes.keep_in(Workspace.find())
        notes.append(f"{', '.join(classes.places)} is pickled code, kept in {kept_in}.")
    networks = Networks(
        policy[OBJECT] if isinstance(policy, dict) else policy,
        kwargs,
        dict(model.weights),
        as_space(model.get("observation_space")),
    )
    modernise(algo, networks, notes)
    return networks


def _statistics(
    files: Model,
    config: dict[str, Any],
    model: SavedModel,
    algo: str,
    has_config: bool,
    notes: list[str],
) -> Statistics | None:
    wanted = parsed(config.get("normalize"), "normalize")
    asked = wanted if isinstance(wanted, dict) else {}
    if not has_config and "normalize" not in config:
        # An on-policy model keeps a raw observation only when there is a VecNormalize around it.
        has_raw = not algorithm(algo).off_policy and model.data.get("_last_original_obs")
        wanted = bool(files.statistics or has_raw)
    if wanted in (None, False):
        return None
    if files.statistics is None and not asked.get("norm_obs", True):
        notes.append("Its statistics of rewards are missing, which changes no action.")
        return None
    if files.statistics is None:
        raise BadInput(
            f"{model.path} was trained on normalised observations, and its statistics "
            "(vecnormalize.pkl) are missing: without them it acts wrongly. Put the file back, or "
            "name it with --vecnormalize. If it normalised only rewards, import it with "
            "-params normalize:False."
        )
    with reading(path := Path(files.statistics)):
        statistics = as_statistics(describe_pickle(path.read_bytes()))
    if statistics.class_name != "VecNormalize":
        notes.append(f"Its {statistics.class_name} is taken for a plain VecNormalize.")
    if has_config:  # RL Zoo's enjoy turns this off, and some files were saved again from there
        statistics.settings["norm_reward"] = asked.get("norm_reward", True)
    return statistics


def _normalises(algo: str, env: str) -> bool:
    """Whether the catalogue normalises, which most zips cannot say of themselves."""
    return bool(find_entry(algo, env, None, family_of_id(env)).values.get("normalize"))


def _goal_size(model: SavedModel, statistics: Statistics | None) -> int:
    if statistics and "obs_rms.desired_goal.mean" in statistics.tensors:
        return statistics.tensors["obs_rms.desired_goal.mean"].size
    return as_array(model.get("_last_obs")["desired_goal"]).shape[-1]


def _scalars(model: SavedModel) -> dict[str, float]:
    variables = model.tensors("pytorch_variables.pth", "tensors.pth")
    values = {
        "log_ent_coef": variables.get("log_ent_coef"),
        "exploration_rate": simplified(model.get("exploration_rate")),
    }
    return {name: float(np.ravel(v)[0]) for name, v in values.items() if v is not None}
