"""Encodes frames to MP4 or GIF one at a time, so memory does not grow with a video's length."""

from __future__ import annotations

import math
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from zoo.errors import RunFailed

_MAX_FPS = {".mp4": 60, ".gif": 25}  # browsers slow a faster GIF down
_MIN_WIDTH = 320
_MAX_WIDTH = 1920
_COMPATIBLE_H264 = "-c:v libx264 -preset veryfast -crf 21 -pix_fmt yuv420p -movflags +faststart"
_LOSSLESS = "-c:v libx264rgb -preset ultrafast -qp 0"


class Video:
    """It plays at the env's own speed. Steps are skipped where they come faster than `max_fps`.

    Temporary files go beside `path`, so give it a folder of its own.
    """

    def __init__(self, path: Path, max_fps: int | None = None, width: int | None = None) -> None:
        self.frames, self.fps = 0, 0.0
        self._path, self._width = path, width
        self._max_fps = max_fps or _MAX_FPS[path.suffix]
        self._encoded = path.with_suffix(".mkv") if path.suffix == ".gif" else path
        self._encoder: subprocess.Popen[bytes] | None = None
        self._size = (0, 0)
        self._stride, self._step = 1, 0
        self._caption: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        if self._encoder is None:
            return
        if failure:
            self._encoder.kill()
            self._encoder.communicate()
            return
        self._finish(self._encoder)
        if self._encoded != self._path:
            # One palette for the whole video takes two passes, or else every frame in memory.
            palette = self._path.with_suffix(".png")
            self._finish(self._ffmpeg(f"-i {self._encoded.name} -vf palettegen {palette.name}"))
            inputs = f"-i {self._encoded.name} -i {palette.name}"
            self._finish(self._ffmpeg(f"{inputs} -lavfi paletteuse=dither=none {self._path.name}"))

    def set_pace(self, steps_per_second: float) -> None:
        self._stride = math.ceil(round(steps_per_second / self._max_fps, 6))
        self.fps = float(steps_per_second / self._stride)

    def begin_scene(self, caption: str | None) -> None:
        self._caption, self._step = caption, 0

    def takes_this_step(self) -> bool:
        self._step += 1
        return (self._step - 1) % self._stride == 0

    def add(self, pictures: Sequence[np.ndarray]) -> None:
        """One frame, from a picture of each env."""
        frame = self._captioned(self._sized(_tiled([_as_image(each) for each in pictures])))
        if self._encoder is None:
            source = (
                f"-f rawvideo -pix_fmt rgb24 -s {frame.width}x{frame.height} -r {self.fps} -i -"
            )
            codec = _COMPATIBLE_H264 if self._encoded == self._path else _LOSSLESS
            self._encoder = self._ffmpeg(f"{source} {codec} {self._encoded.name}")
        assert self._encoder.stdin
        try:
            self._encoder.stdin.write(frame.tobytes())
        except BrokenPipeError:
            raise self._failure() from None
        self.frames += 1

    def _sized(self, image: Image.Image) -> Image.Image:
        if not self.frames:
            enlarged = image.width * math.ceil(_MIN_WIDTH / image.width)
            width = self._width or min(enlarged, _MAX_WIDTH)
            self._size = _even(width), _even(image.height * width / image.width)
        is_enlarged = self._size[0] >= 2 * image.width  # pixel art stays sharp
        resampling = Image.Resampling.NEAREST if is_enlarged else Image.Resampling.LANCZOS
        return image if image.size == self._size else image.resize(self._size, resampling)

    def _captioned(self, image: Image.Image) -> Image.Image:
        """Add the caption in a strip above the image, so that it hides nothing."""
        if self._caption is None:
            return image
        strip = _even(max(image.width / 12, 12))
        frame = Image.new("RGB", (image.width, image.height + strip), "#202020")
        frame.paste(image, (0, strip))
        font = ImageFont.load_default(0.58 * strip)
        ImageDraw.Draw(frame).text((image.width / 2, strip / 2), self._caption, "white", font, "mm")
        return frame

    def _ffmpeg(self, arguments: str) -> subprocess.Popen[bytes]:
        from imageio_ffmpeg import get_ffmpeg_exe

        with self._path.with_suffix(".log").open("wb") as error_log:
            return subprocess.Popen(
                [get_ffmpeg_exe(), "-v", "error", "-y", *arguments.split()],
                cwd=self._path.parent,
                stdin=subprocess.PIPE,
                stderr=error_log,
            )

    def _finish(self, process: subprocess.Popen[bytes]) -> None:
        process.communicate()
        if process.returncode:
            raise self._failure()

    def _failure(self) -> RunFailed:
        reason = "it gave no reason"
        with suppress(OSError, IndexError):
            reason = self._path.with_suffix(".log").read_text(errors="replace").splitlines()[0]
        return RunFailed(
            f"ffmpeg could not write the video: {reason}. Check that the disk has room."
        )


def _as_image(picture: np.ndarray) -> Image.Image:
    if picture.dtype.kind in "fb" and picture.max() <= 1:
        picture = picture * 255
    if picture.ndim == 3 and picture.shape[2] == 1:
        picture = picture[..., 0]
    return Image.fromarray(np.ascontiguousarray(picture, np.uint8)).convert("RGB")


def _tiled(images: list[Image.Image]) -> Image.Image:
    if len(images) == 1:
        return images[0]
    (width, height), columns = images[0].size, math.ceil(math.sqrt(len(images)))
    sheet = Image.new("RGB", (columns * width, math.ceil(len(images) / columns) * height))
    for index, image in enumerate(images):
        sheet.paste(image, (index % columns * width, index // columns * height))
    return sheet


def _even(length: float) -> int:
    """H.264's usual colour format takes no odd sizes."""
    return max(2, 2 * round(length / 2))
