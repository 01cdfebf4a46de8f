"""The job that plays agents and writes what their envs draw into one video."""

from __future__ import annotations

import functools
import gc
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from zoo.agent.manifest import read_manifest
from zoo.errors import BadInput
from zoo.jobs.handlers.own_code import playing_code
from zoo.jobs.handlers.playing import Played, PlayJob, play_rendered
from zoo.jobs.messages import Emit
from zoo.runtime.display import has_display
from zoo.runtime.offscreen import drawing_offscreen
from zoo.spec.families import family_of_id

if TYPE_CHECKING:
    from zoo.results.video import Video

_DEFAULT_FPS = 30


class Scene(msgspec.Struct, frozen=True):
    job: PlayJob = msgspec.field(name="order")
    caption: str | None = None


class RecordJob(msgspec.Struct, frozen=True):
    scenes: list[Scene]
    output: str
    fps: int | None = None
    width: int | None = None


class Recorded(msgspec.Struct, frozen=True):
    clips: list[Played] = []
    frames: int = 0
    fps: float = 0
    obstacle: str | None = None
    """Why there is no video. That is no error, since `enjoy` continues without one."""


class _NoFrames(Exception):
    pass


def film(job: RecordJob, emit: Emit) -> Recorded:
    from zoo.results.video import Video

    first = job.scenes[0].job
    env = first.env or read_manifest(Path(first.agent)).spec.env
    family = family_of_id(env)
    needs_gl = family is not None and family.needs_opengl
    with (
        drawing_offscreen(may_use_mujoco=needs_gl or family is None),
        playing_code(Path(first.agent), first.stored_code),
    ):
        if obstacle := _missing_tool(env, needs_gl=needs_gl):
            return Recorded(obstacle=obstacle)
        try:
            with Video(Path(job.output), job.fps, job.width) as video:
                clips = [_record_scene(scene, video, emit) for scene in job.scenes]
        except _NoFrames:
            return Recorded(
                obstacle=f"{env} draws no pictures. Let it take render_mode='rgb_array', list "
                "that in its metadata, and return an RGB array from render()."
            )
    return Recorded(clips, video.frames, video.fps)


def _missing_tool(env: str, *, needs_gl: bool) -> str | None:
    if importlib.util.find_spec("imageio_ffmpeg") is None:
        return "Videos need ffmpeg. Install the extra sb3-zoo[video], or pass --runtime docker-cpu."
    if needs_gl and not has_display() and "MUJOCO_GL" not in os.environ:
        return (
            f"Without a display, {env} needs OSMesa to draw. Install it (libosmesa6 on Debian and "
            "Ubuntu), set MUJOCO_GL=egl for a GPU, or pass --runtime docker-cpu."
        )
    return None


def _record_scene(scene: Scene, video: Video, emit: Emit) -> Played:
    video.begin_scene(scene.caption)
    try:
        return play_rendered(scene.job, emit, "rgb_array", functools.partial(_add_frame, video))
    except (BadInput, TypeError, AssertionError) as error:
        if "render_mode" in str(error):  # the env's constructor does not take it
            raise _NoFrames from error
        raise
    finally:
        gc.collect()  # a MuJoCo viewer that is freed later would free the next one's textures


def _add_frame(video: Video, venv: Any) -> None:
    if not video.fps:
        video.set_pace(venv.get_attr("metadata")[0].get("render_fps") or _DEFAULT_FPS)
    if video.takes_this_step():
        try:
            frames = venv.get_images()
        except NotImplementedError:
            raise _NoFrames from None
        if any(getattr(frame, "ndim", 0) not in (2, 3) for frame in frames):
            raise _NoFrames
        video.add(frames)
