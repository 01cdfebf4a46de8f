"""The fast class of each algorithm, imported when it is asked for."""

from __future__ import annotations

import pkgutil

from stable_baselines3.common.base_class import BaseAlgorithm

from zoo.spec.algorithms import algorithm


def fast_class(algo: str) -> type[BaseAlgorithm]:
    """The subclass of SB3's `algo`, for a job in which `why_not_covered` finds nothing."""
    name = algorithm(algo).fast_class
    assert name is not None
    return pkgutil.resolve_name(name)
