"""Finds the files of a foreign agent: in an RL Zoo run, a Hub repository, or beside a bare zip."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

import zoo
from zoo.agent.foreign.archives import Archive, reading
from zoo.agent.foreign.file_names import env_in_path
from zoo.agent.manifest import MANIFEST, read_manifest
from zoo.agent.run_folder import RunFolder
from zoo.spec.algorithms import ALGORITHMS

FINAL, BEST, CHECKPOINTS = "agent", "best", "checkpoints"
HUB_LOGS = "train_eval_metrics.zip"
MAX_TREE_DEPTH = 12

_STATISTICS = ("vecnormalize.pkl", "vec_normalize.pkl")
_BEST_ZIP = "best_model.zip"
_CHECKPOINT = re.compile(r"(.+)_(\d+)_steps")
_RL_ZOO_NAME = re.compile(rf"(({'|'.join(ALGORITHMS)})-.+|[A-Za-z0-9]+)-v\d+")


class Model(msgspec.Struct, frozen=True):
    zip: str
    statistics: str | None = None

    @property
    def is_imported(self) -> bool:
        """Whether `zip` is instead the manifest of an agent that still lacks its env."""
        return Path(self.zip).name == MANIFEST


class Source(msgspec.Struct, frozen=True, kw_only=True):
    """One training run of someone else's tool. It holds only paths: nothing has been read."""

    path: str
    label: str
    models: dict[str, Model]
    """Keyed by their path in the new run folder, the final agent first."""
    config: str | None = None
    args: str | None = None
    env_kwargs: str | None = None
    logs: tuple[str, ...] = ()
    named_env: str | None = None
    """What the names of the files suggest."""

    def files_of(self, *models: Model) -> list[Path]:
        own = [path for model in models for path in (model.zip, model.statistics)]
        return [Path(path) for path in (*own, self.config, self.args, self.env_kwargs) if path]


class Hints(msgspec.Struct, frozen=True, kw_only=True):
    """The user's options for an import. They override the files."""

    algo: str | None = None
    env: str | None = None
    hyperparams: dict[str, Any] = {}
    env_kwargs: dict[str, Any] = {}
    gym_packages: tuple[str, ...] = ()


@dataclass(frozen=True)
class DescribedZip:
    """A REF to an SB3 zip, with what such a file does not record."""

    path: str
    algo: str | None = None
    env: str | None = None
    vecnormalize: str | None = None

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


def source_at(path: Path, *, is_named: bool = True) -> Source | None:
    """The run or model at `path`. None for an sb3-zoo run, a tree of runs or any other file."""
    if path.is_dir():
        return _run_in(path)
    # SB3 adds .zip only to a name without a dot, so `save("lr_0.1")` writes a zip without it.
    if path.suffix != ".zip" and not (is_named and path.is_file() and _has_policy(path)):
        return None
    run = _run_in(path.parent, path.stem)
    for place, model in run.models.items() if run else ():
        if run and model.zip == str(path):
            only = run.models if place == FINAL else {place: model}
            return msgspec.structs.replace(run, path=str(path), label=str(path), models=only)
    model = Model(str(path), _first_file(_own_statistics(path)))
    return Source(path=str(path), label=str(path), models={FINAL: model}, named_env=_env_of(path))


def source_lacking_env(agent: Path, hints: Hints) -> Source | None:
    """An imported agent that only predicts, if `hints` could give it its env."""
    if not (hints.env or hints.gym_packages) or not (agent / MANIFEST).is_file():
        return None
    origin = read_manifest(agent).origin
    if not origin or origin.has_env:
        return None
    return Source(path=str(agent), label=str(agent), models={FINAL: Model(str(agent / MANIFEST))})


def find_sources(path: Path, levels: int = MAX_TREE_DEPTH) -> list[Source]:
    """Every foreign run and bare zip at or below `path`, in natural order."""
    if source := source_at(path, is_named=False):
        return [source]
    if not levels or not path.is_dir() or _is_ours(path):
        return []
    children = [
        child
        for child in path.glob("[!.]*")
        if child.name != HUB_LOGS and not (child.is_dir() and child.is_symlink())
    ]
    children.sort(key=lambda child: re.sub(r"\d+", lambda n: n[0].zfill(12), child.name))
    return [source for child in children for source in find_sources(child, levels - 1)]


def file_hashes(files: list[Path]) -> dict[str, str]:
    hashes = {}
    for path in files:
        with reading(path), path.open("rb") as file:
            hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def fingerprint(source: Source, hints: Hints) -> str:
    """Equal for imports that would give the same agents, wherever their files are."""
    main, *others = source.models.values()
    sizes = [Path(model.zip).stat().st_size for model in others]
    facts = (file_hashes(source.files_of(main)), list(source.models), sizes, source.named_env)
    return hashlib.sha256(msgspec.json.encode((facts, hints, zoo.__version__))).hexdigest()


def _run_in(folder: Path, stem: str = "") -> Source | None:
    if _is_ours(folder):
        return None
    zips = _zips(folder)
    settings = _settings_folder(folder, stem, zips)
    finals = [z for z in zips if z.name != _BEST_ZIP and not _CHECKPOINT.fullmatch(z.stem)]
    if settings is not None and settings != folder:
        finals = [z for z in finals if z.stem == settings.name] or finals
    if settings is None and (len(finals) > 1 or not zips or _has_folders_of_zips(folder)):
        return None
    home = settings or folder
    shared = _first_file(*(home / name for name in _STATISTICS))
    places = {FINAL: finals[0]} if finals else {}
    places |= {BEST: folder / _BEST_ZIP} if folder / _BEST_ZIP in zips else {}
    steps = {int(match[2]): z for z in zips if (match := _CHECKPOINT.fullmatch(z.stem))}
    places |= {f"{CHECKPOINTS}/{step}": steps[step] for step in sorted(steps, reverse=True)}
    models = {
        place: Model(str(z), _first_file(_own_statistics(z)) or shared)
        for place, z in places.items()
    }
    logs = [*sorted(folder.glob("*monitor.csv")), folder / "evaluations.npz", folder / HUB_LOGS]
    main_zip = next(iter(places.values()), folder)
    return Source(
        path=str(folder),
        label=str(folder),
        models=models,
        config=_first_file(home / "config.yml") if settings else None,
        args=_first_file(home / "args.yml") if settings else None,
        env_kwargs=_first_file(home / "env_kwargs.yml") if settings else None,
        logs=tuple(str(log) for log in logs if log.is_file() and not log.is_symlink()),
        named_env=home.name if home != folder else _env_of(main_zip),
    )


def _settings_folder(folder: Path, stem: str, zips: list[Path]) -> Path | None:
    """RL Zoo keeps them in `<run>/<env>/`, and on the Hub at the top."""
    below = sorted(args.parent for args in folder.glob("[!.]*/args.yml") if not _zips(args.parent))
    below += [c.parent for c in folder.glob("[!.]*/config.yml") if _is_named_zip(c.parent)]
    if below:
        return next((each for each in below if each.name == stem), below[0])
    is_rl_zoos = any(
        (folder / "args.yml").is_file() or _RL_ZOO_NAME.fullmatch(z.stem) for z in zips
    )
    return folder if is_rl_zoos and (folder / "config.yml").is_file() else None


def _has_policy(path: Path) -> bool:
    with suppress(ValueError), closing(Archive(path)) as archive:
        return "policy.pth" in archive.members
    return False


def _is_named_zip(folder: Path) -> bool:
    return folder.with_name(f"{folder.name}.zip").is_file()


def _has_folders_of_zips(folder: Path) -> bool:
    return any(any(folder.glob(f"{'[!.]*/' * levels}*.zip")) for levels in (1, 2))


def _zips(folder: Path) -> list[Path]:
    return sorted(z for z in folder.glob("[!.]*.zip") if z.name != HUB_LOGS and z.is_file())


def _own_statistics(model: Path) -> Path:
    """Where SB3's CheckpointCallback puts a checkpoint's, and `zoo export` a zip's."""
    if match := _CHECKPOINT.fullmatch(model.stem):
        return model.with_name(f"{match[1]}_vecnormalize_{match[2]}_steps.pkl")
    return model.with_name(f"{model.stem}_{_STATISTICS[0]}")


def _env_of(model: Path) -> str | None:
    named = env_in_path(model)
    return named.env if named else None


def _first_file(*paths: Path) -> str | None:
    return next((str(path) for path in paths if path.is_file()), None)


def _is_ours(folder: Path) -> bool:
    return RunFolder(folder).exists() or os.path.lexists(folder / MANIFEST)
