"""Every kind of figure of one set of runs, reading each log only once."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from matplotlib.figure import Figure

from zoo.results import aggregate_figures, figures
from zoo.results.aggregates import Aggregate, Suite, aggregates, common_suite, improvements
from zoo.results.comparison import Comparison, NothingLogged, Source, compare
from zoo.results.figure_parts import Drawing
from zoo.results.groups import Group
from zoo.results.references import References

log = logging.getLogger("zoo")


@dataclass
class Study:
    groups: list[Group]
    references: References
    drawing: Drawing
    key: str = "reward"
    options: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments of `compare`."""
    statistics: list[Aggregate] = field(default_factory=list)
    """The numbers behind the figures that have been drawn."""

    @cached_property
    def training(self) -> Comparison:
        return compare(self.groups, "training", self.key, **self.options)

    @cached_property
    def evaluation(self) -> Comparison:
        options: dict[str, Any] = self.options | {"x_axis": "steps"}
        return compare(self.groups, "evaluation", self.key, **options)

    @cached_property
    def final(self) -> Comparison:
        """The source of final scores: evaluations if there are any, otherwise training."""
        return self.either("evaluation", "training")

    @cached_property
    def suite(self) -> Suite:
        return common_suite(self.final, self.references)

    def either(self, first: Source, second: Source) -> Comparison:
        try:
            return getattr(self, first)
        except NothingLogged:
            with suppress(NothingLogged):
                instead = getattr(self, second)
                log.info(
                    "These runs have no %s %s, so %s results are used.", first, self.key, second
                )
                return instead
            raise

    def draw(self, kind: str) -> Figure:
        if kind in ("training", "evaluation"):
            return figures.curves(getattr(self, kind), self.drawing)
        if kind in ("bar", "box"):
            return (figures.bars if kind == "bar" else figures.boxes)(self.final, self.drawing)
        if kind == "improvement":
            self.statistics += (rows := improvements(self.final, self.drawing.confidence))
            return aggregate_figures.improvement(rows, self.final, self.drawing)
        if kind == "intervals":
            self.statistics += (rows := aggregates(self.suite, self.drawing.confidence))
            return aggregate_figures.intervals(rows, self.suite, self.final.methods, self.drawing)
        draw = aggregate_figures.profile if kind == "profile" else aggregate_figures.efficiency
        return draw(self.suite, self.final.methods, self.drawing)
