"""What a run takes over from the agent that `-i` names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from zoo.agent.config_entry import config_values, observation_keys
from zoo.agent.refs import OpenedAgent
from zoo.errors import BadInput
from zoo.registry.opening import open_agent
from zoo.spec.algorithms import algorithm, is_own
from zoo.spec.env_ids import successor
from zoo.spec.masking import masked_keys
from zoo.spec.options.declaration import Ref
from zoo.spec.options.loading import LoadOptions, PlayOptions, RuntimeOptions
from zoo.spec.options.training import DEFAULT_ENV, RunOptions
from zoo.spec.run_spec import Parent
from zoo.spec.workspace import Workspace


@dataclass(frozen=True)
class Inheritance:
    parent: Parent
    algo: str
    env: str
    values: dict[str, Any]
    """Its config, which takes the catalogue's place."""
    fixed: dict[str, Any]
    """What its networks were built with, which nothing can override."""
    gym_packages: tuple[str, ...]


def inherit(
    workspace: Workspace, ref: Ref, algo: str | None, env: str | None, run: RunOptions
) -> Inheritance:
    loading = run.only(LoadOptions).given | run.only(RuntimeOptions).given
    # A bare zip may not say its env, and in RL Zoo's commands --algo alone means the default one.
    hint = env or (DEFAULT_ENV if algo else None)
    agent = open_agent(workspace, ref, PlayOptions(**loading, env=hint))
    manifest, spec = agent.manifest, agent.manifest.spec
    if algo not in (None, spec.algo):
        raise BadInput(
            f"{ref} is a {spec.algo} agent. Leave out --algo, or use --algo {spec.algo}."
        )
    env = env or spec.env
    is_same_env = successor(env.rpartition(":")[2]) == spec.env.rpartition(":")[2]
    values = config_values(spec)
    if not is_same_env:
        values.pop("env_kwargs", None)
    if "exploration_rate" in manifest.scalars and _takes(spec.algo, "exploration_initial_eps"):
        values["exploration_initial_eps"] = manifest.scalars["exploration_rate"]
    if not (run.conf_file or run.preset):
        _refuse_masked(ref, values, run)
    buffer = (
        agent.run.replay_buffer_at(manifest.timesteps)
        if agent.run and manifest.kind == "final"
        else None
    )
    return Inheritance(
        Parent(
            manifest.digest, str(agent.folder), str(buffer) if buffer and buffer.is_dir() else None
        ),
        spec.algo,
        env,
        values,
        _fixed(agent),
        spec.gym_packages if is_same_env else (),
    )


def _fixed(agent: OpenedAgent) -> dict[str, Any]:
    spec = agent.manifest.spec
    fixed = {"policy": spec.policy, "policy_kwargs": spec.hyperparams.get("policy_kwargs")}
    if is_own(spec.algo):  # its class cannot be asked here what it takes
        kept = spec.hyperparams.keys() & {"policy_kwargs", "use_sde"}
        fixed = {"policy": spec.policy} | {key: spec.hyperparams[key] for key in sorted(kept)}
    elif _takes(spec.algo, "use_sde"):
        fixed["use_sde"] = spec.hyperparams.get("use_sde", False)
    # The wrappers of an imported agent may not be those of any config.
    return fixed | (observation_keys(spec) if agent.manifest.origin else {})


def _takes(algo: str, key: str) -> bool:
    return not is_own(algo) and key in algorithm(algo).arguments


def _refuse_masked(ref: Ref, values: dict[str, Any], run: RunOptions) -> None:
    given = {*(run.hyperparams or ()), *["env_kwargs"] * (run.env_kwargs is not None)}
    for key in (key for key in values if key not in given and any(masked_keys(values[key], key))):
        flag = "--env-kwargs" if key == "env_kwargs" else f"-params {key}:VALUE"
        raise BadInput(
            f"The {key} of {ref} holds a credential, which is not stored with it. Give it again, "
            f"with {flag}."
        )
