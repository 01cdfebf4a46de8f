"""What the paths of bare SB3 logs say: which numbers are seeds, and what to call each method.

Runs are one method only if their paths differ in nothing but a seed or a run counter. In doubt they
are kept apart, since a wrong merge gives an interval that means nothing.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace

from zoo.agent.foreign.file_names import algorithm_names, env_in_name
from zoo.results.runs import LoggedRun
from zoo.spec.algorithms import title_of

EVALUATION_WORDS = frozenset(("eval", "evals", "evaluation", "evaluations", "test", "validation"))
GENERIC_WORDS = EVALUATION_WORDS | {
    *("log", "logs", "logdir", "dir", "result", "results", "output", "outputs", "out", "runs"),
    *("tb", "tboard", "tensorboard", "events", "monitor", "monitors", "csv", "progress", "sb"),
    *("train", "training", "data", "tmp", "best", "model", "models", "callback", "experiments"),
}
SEED = re.compile(
    r"(?:(?<![A-Za-z])(?i:(?P<seed>seeds?[_= /-]?|(?<=[_-])s)|(?:run|rep|repeat|repetition)[_= -]?)"
    r"|(?P<camel_case>Seed_?))(?P<number>\d+)(?!\.?\d)"
)

_ANY = "\0"  # stands for a seed or a counter, and cannot occur in a path
_TIMESTAMP = re.compile(r"20\d\d[-_]?\d\d[-_]?\d\d([-_T ]\d\d([-_:.]?\d\d){1,2})?|1\d{9}(\.\d+)?")
_COUNTER = re.compile(r"(?:(?P<prefix>.*)[_ -])?(?P<number>\d{1,4})|(?P<letter>[a-z])")
_FAVOURITE_SEEDS = {42, 123, 1234}
_SMALL_COUNTER = 16

Pattern = tuple[str, ...]
"""The parts of a path, with `_ANY` in place of seeds and counters."""


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text.lower().replace("sb3", "sb"))


def name_methods(runs_and_paths: list[tuple[LoggedRun, str]]) -> list[LoggedRun]:
    """The runs with their `name`, `algo`, `seed` and `method`."""
    runs = [_described(run, path) for run, path in runs_and_paths]
    patterns = _with_counters(_with_seeds([path for _, path in runs_and_paths]), runs)
    for label in {run.label for run in runs}:
        labelled = [index for index, run in enumerate(runs) if run.label == label]
        names = _names({(runs[index].env, patterns[index]) for index in labelled})
        by_argument = {(runs[i].argument, names[patterns[i]]) for i in labelled}
        is_one_method = label is not None and len(dict(by_argument)) == len(by_argument)
        for index in labelled:  # the user's label overrides the paths of single methods
            run, name = runs[index], names[patterns[index]]
            runs[index] = replace(run, algo=run.algo or name, method="" if is_one_method else name)
    return runs


def _described(run: LoggedRun, path: str) -> LoggedRun:
    aliases = algorithm_names()
    algorithm = "|".join(sorted(aliases, key=len, reverse=True))
    algos = re.findall(rf"(?<![a-z])({algorithm})(?![a-z])", path.lower())
    seeds = [int(m["number"]) for m in SEED.finditer(path) if m["seed"] or m["camel_case"]]
    is_folder = os.path.isdir(path)  # noqa: PTH112
    files = [run.folder] if run.events and not run.files[len(run.events) :] else run.files
    name = os.path.commonpath([os.path.relpath(file) for file in files]) or "."
    return replace(
        run,
        name=os.path.relpath(path) if is_folder else name,
        algo=aliases[algos[-1]] if algos else "",
        seed=seeds[-1] if seeds else None,
    )


def _with_seeds(paths: list[str]) -> list[Pattern]:
    """Marks seeds, and the start times of runs that each have a seed of their own."""
    marked = [SEED.sub(_ANY, path) for path in paths]
    timeless = [_TIMESTAMP.sub(_ANY, path) for path in marked]
    seeds = [(text, *SEED.findall(path)) for text, path in zip(timeless, paths, strict=True)]
    repeated = {text for (text, *_), count in Counter(seeds).items() if count > 1}
    chosen = (a if b in repeated else b for a, b in zip(marked, timeless, strict=True))
    return [tuple(filter(None, path.split("/"))) for path in chosen]


def _with_counters(patterns: list[Pattern], runs: list[LoggedRun]) -> list[Pattern]:
    """Marks the number in 1/, PPO_1/ and CartPole-v1_1/, but not in batch_1/ or PPO_64/."""
    for depth in reversed(range(max(map(len, patterns), default=0))):
        siblings: dict[tuple[Pattern, str, bool], dict[int, int]] = defaultdict(dict)
        for index, (parts, run) in enumerate(zip(patterns, runs, strict=True)):
            if depth < len(parts) and (match := _COUNTER.fullmatch(parts[depth])):
                prefix = match["prefix"] or ""
                is_sb3s = bool(run.events) and run.folder.absolute().name == parts[depth]
                if is_sb3s or not _meaningful_text(prefix) or _is_algorithm(prefix):
                    marked = (*parts[:depth], f"{prefix}_{_ANY}", *parts[depth + 1 :])
                    number = int(match["number"] or ord(match["letter"]))
                    siblings[marked, prefix, bool(match["letter"])][index] = number
        for (marked, prefix, is_letter), numbers in siblings.items():
            if _are_counters(set(numbers.values()), _is_algorithm(prefix), is_letter):
                for index in numbers:
                    patterns[index] = marked
    return patterns


def _are_counters(numbers: set[int], follow_an_algorithm: bool, are_letters: bool) -> bool:
    is_dense = len(numbers) > max(1, 0.75 * (max(numbers) - min(numbers) + 1))
    if are_letters:
        return is_dense or numbers == {ord("a")}
    is_small = max(numbers) < (_SMALL_COUNTER if follow_an_algorithm else 2)
    return is_dense or is_small or bool(numbers & _FAVOURITE_SEEDS)


def _is_algorithm(text: str) -> bool:
    return _meaningful_text(text).lower() in algorithm_names()


def _meaningful_text(part: str) -> str:
    """Without its env id and seed. Empty if the rest could be any method's, as `logs` could."""
    text = _tidy(part.replace(named.text, "") if (named := env_in_name(part)) else part)
    return "" if GENERIC_WORDS.issuperset(words_in(text)) else text


def _tidy(part: str) -> str:
    return re.sub(r"([._ -])[._ -]+", r"\1", part.replace(_ANY, "")).strip("._ -")


def _names(methods: set[tuple[str, Pattern]]) -> dict[Pattern, str]:
    """A name for each pattern. Within an env, different patterns get different names."""
    patterns = {pattern for _, pattern in methods}
    shared = len(os.path.commonprefix(list(patterns)))  # noqa: RUF071
    above = [text for text in map(_meaningful_text, min(patterns)[:shared]) if text]
    texts = {
        p: list(dict.fromkeys(_title(text) for text in map(_meaningful_text, p[shared:]) if text))
        for p in patterns
    }
    common = set.intersection(*map(set, texts.values()))
    names = {
        pattern: "/".join([text for text in own if text not in common] or own[-1:])
        or _title(above[-1] if above else "run")
        for pattern, own in texts.items()
    }
    taken = [(env, names[pattern]) for env, pattern in methods]
    for (_, pattern), key in zip(methods, taken, strict=True):
        if taken.count(key) > 1:
            names[pattern] = "/".join(pattern[shared:]).replace(_ANY, "*") or names[pattern]
    return names


def _title(text: str) -> str:
    return title_of(algorithm_names().get(text.lower(), text))
