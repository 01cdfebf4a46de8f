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
from zoo.runtime.display import has_display
from zoo.runtime.offscreen import drawing_offscreen
from zoo.spec.families import family_of_id
from zoo.workflows.jobs.events import Emit
from zoo.workflows.jobs.playing import PlayOrder, play_watched

if TYPE_CHECKING:
    from zoo.results.video import Video

_USUAL_STEPS_PER_SECOND = 30


class Scene(msgspec.Struct, frozen=True):
    order: PlayOrder
    caption: str | None = None


class FilmOrder(msgspec.Struct, frozen=True):
    scenes: list[Scene]
    output: str
    fps: int | None = None
    width: int | None = None


class _NoPictures(Exception):
    pass


def film(order: FilmOrder, emit: Emit) -> dict[str, Any]:
    """An env that gives no pictures is an answer and no error: `enjoy` goes on without them."""
    from zoo.results.video import Video

    first = order.scenes[0].order
    env = first.env or read_manifest(Path(first.agent)).spec.env
    family = family_of_id(env)
    needs_gl = family is not None and family.needs_opengl
    with drawing_offscreen(may_use_mujoco=needs_gl or family is None):
        if obstacle := _obstacle(env, needs_gl=needs_gl):
            return {"obstacle": obstacle}
        try:
            with Video(Path(order.output), order.fps, order.width) as video:
                clips = [_film_scene(scene, video, emit) for scene in order.scenes]
        except _NoPictures:
            return {
                "obstacle": f"{env} draws no pictures. Let it take render_mode='rgb_array', list "
                "that in its metadata, and return an RGB array from render()."
            }
    return {"clips": clips, "frames": video.frames, "fps": video.fps}


def _obstacle(env: str, *, needs_gl: bool) -> str | None:
    if importlib.util.find_spec("imageio_ffmpeg") is None:
        return "Videos need ffmpeg. Install the extra sb3-zoo[video], or pass --runtime docker-cpu."
    if needs_gl and not has_display() and "MUJOCO_GL" not in os.environ:
        return (
            f"Without a display, {env} needs OSMesa to draw. Install it (libosmesa6 on Debian and "
            "Ubuntu), set MUJOCO_GL=egl for a GPU, or pass --runtime docker-cpu."
        )
    return None


def _film_scene(scene: Scene, video: Video, emit: Emit) -> dict[str, Any]:
    video.begin_scene(scene.caption)
    try:
        return play_watched(scene.order, emit, "rgb_array", functools.partial(_shoot, video))
    except (BadInput, TypeError, AssertionError) as error:
        if "render_mode" in str(error):  # the env's constructor does not take it
            raise _NoPictures from error
        raise
    finally:
        gc.collect()  # a MuJoCo viewer that is freed later would free the next one's textures


def _shoot(video: Video, venv: Any) -> None:
    if not video.fps:
        video.set_pace(venv.get_attr("metadata")[0].get("render_fps") or _USUAL_STEPS_PER_SECOND)
    if video.takes_this_step():
        try:
            pictures = venv.get_images()
        except NotImplementedError:
            raise _NoPictures from None
        if any(getattr(picture, "ndim", 0) not in (2, 3) for picture in pictures):
            raise _NoPictures
        video.add(pictures)
