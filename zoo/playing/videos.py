"""Records a playback as a video file."""

from __future__ import annotations

import dataclasses
import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from zoo.agent.folders import make_folder
from zoo.agent.manifest import Manifest
from zoo.agent.run_folder import RunFolder, folder_name
from zoo.errors import BadInput
from zoo.jobs.handlers import recording
from zoo.playing.scoring import Playback
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.workspace import Workspace

DEFAULT_STEPS = 1000
_ENDINGS = (".mp4", ".gif")
_OTHER_VIDEOS = (".avi", ".mkv", ".mov", ".webm", ".webp", ".png", ".mpg", ".wmv")


class CannotRecord(BadInput):
    """The env or the machine cannot render."""


def write_video(
    playback: Playback,
    scenes: list[recording.Scene] | None = None,
    *,
    output: Ref | None = None,
    gif: bool = False,
    fps: int | None = None,
    width: int | None = None,
) -> tuple[Path, recording.Recorded]:
    """The video file, which appears whole or not at all, and the job's result."""
    scenes, launcher = scenes or [recording.Scene(playback.job)], playback.launcher
    name = "training" if scenes[0].caption else _name(playback.agent.manifest)
    wanted, is_named = _destination(launcher.workspace, output, playback.agent.run, name, gif)
    folder = make_folder(wanted.parent, "-o")
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".recording-", dir=folder)
    except OSError as error:
        raise BadInput(f"Cannot write in {folder}: {error.strerror}. Use -o.") from None
    with scratch:
        draft = Path(scratch.name) / f"video{wanted.suffix.lower()}"
        inputs = [*launcher.read_only, *(Path(scene.job.agent) for scene in scenes)]
        launcher = dataclasses.replace(launcher, read_only=inputs, writable=[draft.parent])
        recorded = launcher.run(recording.film, recording.RecordJob(scenes, str(draft), fps, width))
        if recorded.obstacle:
            raise CannotRecord(recorded.obstacle)
        return draft.replace(folder / wanted.name if is_named else _free_name(wanted)), recorded


def video_bytes(playback: Playback, fps: int | None = None, width: int | None = None) -> bytes:
    with tempfile.TemporaryDirectory(prefix="zoo-video-") as scratch:
        return write_video(playback, output=scratch, fps=fps, width=width)[0].read_bytes()


def _destination(
    workspace: Workspace, output: Ref | None, run: RunFolder | None, name: str, gif: bool
) -> tuple[Path, bool]:
    """Where the video goes, and whether the user has named the file itself."""
    if output is None:
        is_users = run and not run.path.is_relative_to(workspace.cache)
        output = (
            run.path if run and is_users and os.access(run.path, os.W_OK) else Path()
        ) / "videos"
    path = absolute(output)
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in _OTHER_VIDEOS or (gif and ending == ".mp4"):
        kinds = ".gif" if gif else " or ".join(_ENDINGS)
        raise BadInput(f"Cannot record to {path.name}. End the name in {kinds}, or name a folder.")
    return (path, True) if ending in _ENDINGS else (path / f"{name}{_ENDINGS[gif]}", False)


def _free_name(wanted: Path) -> Path:
    """The first free name like `wanted`, so that no earlier video is lost."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    for path in itertools.chain([wanted], numbered):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path


def _name(manifest: Manifest) -> str:
    is_checkpoint = manifest.kind == "checkpoint"
    which = f"checkpoint-{manifest.timesteps}" if is_checkpoint else f"{manifest.kind}-model"
    return folder_name(f"{which}-{manifest.spec.algo}-{manifest.spec.env_asked}")
