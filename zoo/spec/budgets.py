"""The spec of a run that is trained on beyond the budget that it finished with."""

from __future__ import annotations

import msgspec

from zoo.spec.algorithms import is_own
from zoo.spec.hyperparams import LINEAR, is_object, schedule_keys
from zoo.spec.own_algorithms import find_algorithm
from zoo.spec.run_spec import RunSpec


def with_larger_budget(spec: RunSpec, n_timesteps: int) -> tuple[RunSpec, list[str]]:
    """The spec, and what the user should be told.

    Where nothing can have read the old budget, it is the spec of a run that long from the start.
    """
    notices = []
    if keys := _scheduled_keys(spec):
        notices.append(
            f"The schedule of {', '.join(keys)} followed the old budget. It jumps to its value "
            f"at step {spec.n_timesteps:,} of {n_timesteps:,} and goes on from there. So the "
            "agent differs from one that was that long from the start; it still reproduces."
        )
    if own := [spec.algo] * is_own(spec.algo) + [callback.name for callback in spec.callbacks]:
        notices.append(
            f"The state of {', '.join(own)} is restored, with anything that it derived from the "
            "old budget."
        )
    earlier = (*(spec.earlier_budgets or ()), spec.n_timesteps) if notices else msgspec.UNSET
    return msgspec.structs.replace(spec, n_timesteps=n_timesteps, earlier_budgets=earlier), notices


def stages(spec: RunSpec) -> list[RunSpec]:
    """The specs that were trained one after another, ending with this one."""
    budgets = spec.earlier_budgets or ()
    return [
        msgspec.structs.replace(spec, n_timesteps=n, earlier_budgets=budgets[:i] or msgspec.UNSET)
        for i, n in enumerate((*budgets, spec.n_timesteps))
    ]


def _scheduled_keys(spec: RunSpec) -> list[str]:
    record, values = find_algorithm(spec.algo), spec.hyperparams
    keys = [
        key
        for key in schedule_keys(record)
        if is_object(values.get(key)) or str(values.get(key)).startswith(LINEAR)
    ]
    ends = values.get("exploration_initial_eps", 1.0), values.get("exploration_final_eps")
    explores_less = "exploration_fraction" in record.arguments and ends[0] != ends[1]
    return keys + ["the exploration rate"] * explores_less
