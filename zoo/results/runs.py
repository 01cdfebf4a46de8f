"""Finding logged runs below a folder: ours, RL Zoo's, and bare folders of SB3's logs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from zoo.agent.foreign.settings import read_settings
from zoo.agent.manifest import MANIFEST
from zoo.agent.run_folder import RunFolder
from zoo.spec.algorithms import ALGORITHMS, is_algorithm_folder
from zoo.spec.masking import mask

MAX_DEPTH = 8

# These can change a run's bits, as its seed does, but not the method that it tries.
_NOT_THE_METHOD = (
    *("format", "algo", "env", "env_asked", "seed", "config", "gym_packages", "reporting"),
    *("engine", "numerics", "threads", "device", "vec_env"),
)
_FRAME_SKIPS = {
    "AtariWrapper": "frame_skip",
    "AtariPreprocessing": "frame_skip",
    "MaxAndSkipEnv": "skip",
    "FrameSkip": "skip",
}


@dataclass(frozen=True)
class LoggedRun:
    folder: Path
    name: str
    """What messages call it."""
    origin: Literal["sb3-zoo", "RL Zoo", "SB3"]
    algo: str
    env: str
    monitors: tuple[Path, ...]
    seed: int | None = None
    n_envs: int | None = None
    """How many envs stepped together, where that is known."""
    frames_per_step: int = 1
    """A monitor lies below the wrappers, and so counts the frames that they skip."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What the seeds of one method have in common."""
    circumstances: dict[str, Any] = field(default_factory=dict)
    """The rest of its spec, its versions and its runtime."""
    label: str | None = None
    mlflow_run_id: str | None = None


def find_logged_runs(path: Path) -> list[LoggedRun]:
    """The runs at or below `path`, which may also be a run's agent or one of its logs."""
    if path.is_file():
        is_monitor = path.suffix.lower() == ".csv"
        if not is_monitor and path.name != RunFolder(path).evaluations.name:
            return []
        run = _describe(path.parent, (path,) if is_monitor else ())
        return [replace(run, name=str(path))]
    if (path / MANIFEST).is_file():
        above = (folder for folder in path.resolve().parents[:2] if RunFolder(folder).exists())
        return [_describe(folder, _monitors(folder)) for folder in above]
    return list(_walk(path, MAX_DEPTH, set()))


def own_run(folder: Path) -> LoggedRun:
    run = RunFolder(folder)
    spec = run.spec()
    fields = msgspec.to_builtins(spec)
    circumstances = {name: fields.pop(name) for name in _NOT_THE_METHOD}
    for name in ("format", "algo", "seed", "env_asked"):
        del circumstances[name]
    fields["eval_env_kwargs"] = circumstances["reporting"].pop("eval_env_kwargs")
    fields["fine_tuned"] = bool(fields.pop("parent")) or None
    for name in ("env_wrappers", "vec_env_wrappers", "callbacks"):
        fields[name] = {part["name"].rpartition(".")[2]: part["kwargs"] for part in fields[name]}
    if (folder / "provenance.json").is_file():
        circumstances |= msgspec.to_builtins(run.provenance())
    return LoggedRun(
        folder=folder,
        name=str(folder),
        origin="sb3-zoo",
        algo=spec.algo,
        env=spec.env,
        monitors=_monitors(folder),
        seed=spec.seed,
        n_envs=spec.n_envs if _steps_envs_together(spec.algo) else None,
        frames_per_step=_frames_per_step(fields["env_wrappers"]),
        settings=mask(fields.pop("hyperparams") | {k: v for k, v in fields.items() if v}),
        circumstances=mask(circumstances),
    )


def flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Each leaf as text, under its dotted path. A part without arguments is just `on`."""
    leaves: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict) and value and not str(next(iter(value))).startswith("$"):
            leaves |= flat(value, f"{prefix}{key}.")
        elif value is not None:
            leaves[f"{prefix}{key}"] = "on" if value == {} else _as_text(value)
    return leaves


def _as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case {"$object": inner} | {"$tuple": inner} | {"$float": inner}:
            return _as_text(inner)
    return json.dumps(value, ensure_ascii=False, default=str)


def _walk(folder: Path, depth: int, seen: set[Path]) -> Iterator[LoggedRun]:
    if depth < 0 or folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    monitors = _monitors(folder)
    if RunFolder(folder).exists():
        yield own_run(folder)
        return
    if monitors or RunFolder(folder).evaluations.is_file():
        yield _describe(folder, monitors)
    for child in sorted(folder.glob("[!.]*/"), key=_in_counting_order):
        yield from _walk(child, depth - 1, seen)


def _in_counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), path.name)


def _monitors(folder: Path) -> tuple[Path, ...]:
    files = (path for path in folder.glob("[!.]*") if path.name.lower().endswith("monitor.csv"))
    return tuple(sorted(filter(Path.is_file, files), key=_in_counting_order))


def _describe(folder: Path, monitors: tuple[Path, ...]) -> LoggedRun:
    if RunFolder(folder).exists():
        return replace(own_run(folder), monitors=monitors)
    above = folder.resolve().parent.name
    named = re.fullmatch(r"(.+)_\d+(_[0-9a-f-]{36})?", folder.resolve().name)
    env = named[1] if named and is_algorithm_folder(above) else _env_in_header(monitors)
    bare = LoggedRun(folder, str(folder), "SB3", above or "run", env, monitors)
    config_file = next(folder.glob("*/config.yml"), None)
    return bare if config_file is None else _with_rl_zoo_settings(bare, config_file)


def _with_rl_zoo_settings(run: LoggedRun, config_file: Path) -> LoggedRun:
    args_file = config_file.with_name("args.yml")
    config = read_settings(str(config_file))
    args = read_settings(str(args_file) if args_file.is_file() else None)
    settings = config | {k: args[k] for k in ("env_kwargs", "eval_env_kwargs") if args.get(k)}
    if isinstance(args.get("n_timesteps"), int) and args["n_timesteps"] > 0:
        settings["n_timesteps"] = args["n_timesteps"]
    listed = config.get("env_wrapper")
    wrappers = {
        str(name).rpartition(".")[2]: arguments
        for entry in (listed if isinstance(listed, list) else [listed])
        for name, arguments in (entry if isinstance(entry, dict) else {entry: {}}).items()
    }
    algo, n_envs, seed = str(args.get("algo", run.algo)), config.get("n_envs", 1), args.get("seed")
    return replace(
        run,
        origin="RL Zoo",
        algo=algo,
        env=str(args.get("env", run.env)),
        seed=seed if isinstance(seed, int) and seed >= 0 else None,
        n_envs=n_envs if isinstance(n_envs, int) and _steps_envs_together(algo) else None,
        frames_per_step=_frames_per_step(wrappers),
        settings=mask(settings),
    )


def _steps_envs_together(algo: str) -> bool:
    return not (algo in ALGORITHMS and ALGORITHMS[algo].gradient_free)


def _frames_per_step(wrappers: Mapping[str, Any]) -> int:
    frames = 1
    for name in wrappers.keys() & _FRAME_SKIPS.keys():
        skip = wrappers[name].get(_FRAME_SKIPS[name], 4) if isinstance(wrappers[name], dict) else 4
        frames *= skip if isinstance(skip, int) and skip > 0 else 1
    return frames


def _env_in_header(monitors: tuple[Path, ...]) -> str:
    for path in monitors[:1]:
        with path.open("rb") as file:
            start = file.read(1000)
        text = start.decode(json.detect_encoding(start), errors="replace")
        if (found := re.search(r"env_id\W+([\w./:-]+)", text)) and found[1] not in ("None", "null"):
            return found[1]
    return "unnamed env"
