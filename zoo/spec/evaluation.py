"""The envs that an agent is scored in, and when that scoring decides what is trained."""

from __future__ import annotations

from typing import Any

import msgspec

from zoo.errors import BadInput
from zoo.spec.masking import masked_keys
from zoo.spec.names import STOP_RULES
from zoo.spec.run_spec import RunSpec

EVALUATION_SETTINGS = (
    "eval_freq",
    "eval_episodes",
    "n_eval_envs",
    "eval_env_kwargs",
    "episode_cap",
)


def evaluation_decides_bits(spec: RunSpec) -> bool:
    """Whether a callback ends the run on its scores. A subclass shows once the run is built."""
    return bool(spec.stops_on_evaluation) or any(each.name in STOP_RULES for each in spec.callbacks)


def deciding_evaluation(spec: RunSpec) -> dict[str, Any]:
    """The fields of `spec.reporting` that are part of the run's identity. Usually none."""
    fields = msgspec.to_builtins(spec.reporting) if evaluation_decides_bits(spec) else {}
    return {name: fields[name] for name in EVALUATION_SETTINGS if name in fields}


def for_evaluation(
    spec: RunSpec, *, env_kwargs: dict[str, Any] | None = None, **changes: Any
) -> RunSpec:
    """The spec with its evaluation kwargs, then `env_kwargs`, which must supply masked values."""
    own = spec.reporting.eval_env_kwargs
    arguments = (spec.env_kwargs if own is None else own) | (env_kwargs or {})
    for name, value in arguments.items():
        if any(masked_keys(value, name)):
            raise BadInput(
                f"The agent's {name} holds a credential, which is not stored with it. Give the "
                f"value again, with --env-kwargs {name}:VALUE."
            )
    wrappers = [wrapper.kwargs for wrapper in (*spec.env_wrappers, *spec.vec_env_wrappers)]
    for name in masked_keys(wrappers):
        raise BadInput(
            f"A wrapper's {name} holds a credential, which is not stored with the agent. Name its "
            "run folder, which has the value."
        )
    return msgspec.structs.replace(spec, env_kwargs=arguments, **changes)
