"""Writes what a stored study has found: configs, the table of trials, and plots."""

from __future__ import annotations

import json
import logging
import math
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial

from zoo.agent.folders import make_folder
from zoo.results.tables import Cell, write_table
from zoo.spec.masking import mask
from zoo.tuning import scores
from zoo.tuning.configs import train_command, write_config
from zoo.tuning.results import Trial, TuneResult
from zoo.tuning.rl_zoo_studies import config_values
from zoo.tuning.settings import Record
from zoo.tuning.space import overlaid, value_at
from zoo.tuning.trial_store import TrialStore

log = logging.getLogger("zoo")


def write_outputs(
    store: TrialStore, record: Record | None, folder: Path, n_best: int, *, plots: bool
) -> TuneResult:
    """`record` is None for another program's study of which the algorithm is not known."""
    trials = store.trials()
    result = TuneResult(
        study_name=store.name,
        storage=store.address,
        folder=make_folder(folder, "-f"),
        trials=[_described(trial, record, folder) for trial in trials],
        table=folder / "trials.csv",
    )
    scores.warn_of_ties(trials)
    ranked = scores.best_trials(trials, minimise=store.study.direction.name == "MINIMIZE")
    order = [trial.number for trial in ranked]
    finals = store.finals()
    if finals and finals.n_trials == len(trials) and finals.scores:
        result.final_seeds, result.finalists = finals.seeds, scores.ranked_finalists(finals)
        result.gain = scores.gain(result.finalists[0], result.finalists)
        order = list(dict.fromkeys([*(f.number for f in result.finalists if f.result), *order]))
    if order:
        result.best_trial, result.best_value = order[0], trials[order[0]].value
    if record:
        result.seeds = record.settings.seeds
        _write_configs(result, record, order[:n_best])
    else:
        log.warning(
            "%s is another program's. For RL Zoo's, --algo and --env give configs.", store.name
        )
    write_table(result.table, *_table(result, record))
    if plots:
        from zoo.tuning.plots import write_plots

        result.plots = write_plots(store.study, result)
    return result


def _described(trial: FrozenTrial, record: Record | None, folder: Path) -> Trial:
    facts: dict[str, Any] = {"sampled": trial.params}
    if record and record.id:
        facts = trial.user_attrs
    elif record and trial.state.name in ("COMPLETE", "PRUNED"):
        facts = {"sampled": config_values(record.settings.algo, trial.params)}
    return Trial(
        number=trial.number,
        state=trial.state.name,
        value=trial.value if trial.value is not None and math.isfinite(trial.value) else None,
        scores=facts.get("scores", []),
        sampled=facts.get("sampled", {}),
        runs=[folder / run for run in facts.get("runs", [])],
        reason=facts.get("reason"),
    )


def _write_configs(result: TuneResult, record: Record, numbers: list[int]) -> None:
    for number in numbers:
        values = overlaid(record.settings.values, result.trials[number].sampled)
        title = f"Trial {number} of the study {result.study_name}."
        result.configs.append(result.folder / f"trial_{number}.yml")
        write_config(result.configs[-1], record, values, title)
        if number == result.best_trial:
            result.best_config = result.folder / "best.yml"
            result.train_command = train_command(record, result.best_config)
            write_config(result.best_config, record, values, title)


def _table(result: TuneResult, record: Record | None) -> tuple[list[str], list[list[Cell]]]:
    """A row has the trial's whole config: the searched keys, and then the fixed ones."""
    base = mask(record.settings.values) if record else {}
    searched = list(record.settings.space) if record else []
    searched = list(dict.fromkeys([*searched, *(key for t in result.trials for key in t.sampled)]))
    fixed = [
        key for key in _leaves(base) if not any(f"{key}.".startswith(f"{s}.") for s in searched)
    ]
    finals = {finalist.number: finalist.result for finalist in result.finalists}
    header = ["number", "state", "value", *(f"score_seed_{seed}" for seed in result.seeds)]
    header += ["unused_seeds_value", "unused_seeds_low", "unused_seeds_high"]
    rows = []
    for trial in result.trials:
        row: list[Any] = [trial.number, trial.state, trial.value, *trial.scores]
        row += [None] * (len(result.seeds) - len(trial.scores))
        row += [getattr(finals.get(trial.number), part, None) for part in ("value", "low", "high")]
        row += [trial.sampled.get(key, value_at(base, key)) for key in (*searched, *fixed)]
        rows.append([_cell(item) for item in (*row, trial.reason)])
    return [*header, *searched, *fixed, "reason"], rows


def _leaves(values: dict[str, Any], prefix: str = "") -> list[str]:
    keys = []
    for name in values:
        value = value_at(values, name)
        is_group = isinstance(value, dict) and value and all(map(str.isidentifier, value))
        keys += _leaves(value, f"{prefix}{name}.") if is_group else [f"{prefix}{name}"]
    return keys


def _cell(value: Any) -> Cell:
    return value if value is None or type(value) in (str, int, float) else json.dumps(value)
