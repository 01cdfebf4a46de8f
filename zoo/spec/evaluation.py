"""The spec of the envs that an agent is scored in."""

from __future__ import annotations

from typing import Any

import msgspec

from zoo.errors import BadInput
from zoo.spec.masking import masked_keys
from zoo.spec.run_spec import RunSpec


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
