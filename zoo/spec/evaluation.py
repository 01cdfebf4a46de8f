"""The spec of the envs that an agent is scored in."""

from __future__ import annotations

from typing import Any

import msgspec

from zoo.spec.masking import MASK
from zoo.spec.run_spec import RunSpec


def for_evaluation(
    spec: RunSpec, *, env_kwargs: dict[str, Any] | None = None, **changes: Any
) -> RunSpec:
    """The spec with its evaluation kwargs, then `env_kwargs`. Masked credentials are omitted."""
    own = spec.reporting.eval_env_kwargs
    stored = spec.env_kwargs if own is None else own
    kept = {key: value for key, value in stored.items() if value != MASK}
    return msgspec.structs.replace(spec, env_kwargs=kept | (env_kwargs or {}), **changes)
