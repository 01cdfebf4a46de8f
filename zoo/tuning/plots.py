"""The figures of a study."""

from __future__ import annotations

import itertools
import warnings
from pathlib import Path

import optuna
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import TrialState

from zoo.results.style import COLOURS, GREY, literal, paper_style, save
from zoo.tuning.results import TuneResult

_LEAST_FOR_IMPORTANCE = 3


def write_plots(study: optuna.Study, result: TuneResult) -> list[Path]:
    with paper_style():
        figures = {"history": _history(study, result), "importance": _importance(study)}
        paths = {result.folder / f"{name}.png": f for name, f in figures.items() if f is not None}
        for path, figure in paths.items():
            save(figure, path)
    return list(paths)


def _history(study: optuna.Study, result: TuneResult) -> Figure:
    figure = Figure(figsize=(6.4, 4))
    axes = figure.subplots()
    for state, marker, colour in (("PRUNED", "x", GREY), ("COMPLETE", "o", COLOURS[0])):
        points = [(t.number, t.value) for t in result.trials if t.state == state]
        if points := [point for point in points if point[1] is not None]:
            numbers, values = zip(*points, strict=True)
            axes.plot(numbers, values, marker, color=colour, markersize=4, label=state.lower())
    if points:
        better = min if study.direction.name == "MINIMIZE" else max
        best = list(itertools.accumulate(values, better))
        axes.step(numbers, best, where="post", color=COLOURS[0], alpha=0.4, label="best so far")
    label: str | None = "on unused seeds, 95% interval"
    for finalist in result.finalists:
        if score := finalist.result:
            axes.plot(finalist.number, score.value, "D", color=COLOURS[1], label=label)
            if score.low is not None and score.high is not None:
                axes.vlines(finalist.number, score.low, score.high, color=COLOURS[1])
            label = None
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title=literal(result.study_name), xlabel="Trial", ylabel="Score")
    if axes.lines:
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def _importance(study: optuna.Study) -> Figure | None:
    complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
    sampled = [trial for trial in complete if trial.params]
    if len(sampled) < _LEAST_FOR_IMPORTANCE:
        return None
    copy = optuna.create_study(direction=study.direction)
    copy.add_trials(sampled)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # With few trials, Optuna's best tenth would be one trial.
        quantile = min(max(0.1, 5 / len(sampled)), 0.5)
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=quantile)
        shares = optuna.importance.get_param_importances(copy, evaluator=evaluator)
    figure = Figure(figsize=(6.4, 1.2 + 0.28 * len(shares)))
    axes = figure.subplots()
    axes.barh([literal(name) for name in reversed(shares)], list(reversed(shares.values())))
    axes.grid(axis="y", visible=False)
    axes.set(title=literal(study.study_name), xlabel=f"Importance in {len(sampled)} trials")
    return figure
