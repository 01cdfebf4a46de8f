"""The launcher's side of `--save-episodes` and `--pretrain`. Images have no Minari."""

from __future__ import annotations

import importlib.util
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from zoo.agent.demonstrations import cached_file
from zoo.agent.folders import make_folder
from zoo.errors import BadInput
from zoo.playing.scoring import Playback, Score
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.workspace import Workspace


def play_into_dataset(playback: Playback, given: Ref, monitor: Path | None) -> Score:
    _require_minari("--save-episodes")
    folder = absolute(given)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"--save-episodes would replace {given}. Name a new folder.")
    make_folder(folder.parent, "--save-episodes")
    with tempfile.TemporaryDirectory(prefix="zoo-") as scratch:
        file = Path(scratch) / "episodes.safetensors"
        job = msgspec.structs.replace(playback.job, save_episodes=str(file))
        launcher = replace(playback.launcher, writable=[Path(scratch)])
        score = replace(playback, job=job, launcher=launcher).play(monitor)

        from zoo.engine.demonstrations.episodes import Episodes
        from zoo.engine.demonstrations.minari_datasets import write_dataset

        write_dataset(Episodes.read(file), folder, playback.agent.manifest.spec.algo)
    return score


def cache_dataset(workspace: Workspace, given: Ref) -> str:
    """Convert a dataset for the jobs to read, and return the hash of its content."""
    _require_minari("--pretrain")
    from zoo.engine.demonstrations.minari_datasets import read_dataset

    episodes = read_dataset(absolute(given))
    path = cached_file(workspace, digest := episodes.digest)
    make_folder(path.parent, "the workspace")
    episodes.write(path)
    return digest


def _require_minari(flag: str) -> None:
    if not all(map(importlib.util.find_spec, ("minari", "h5py"))):
        raise BadInput(f"{flag} needs Minari. Run `pip install 'sb3-zoo[minari]'`.")
