"""A run's folder as one object in S3, so that a reader gets all of one state or none of it."""

from __future__ import annotations

import re
import tempfile
import zipfile
from pathlib import Path

import msgspec

from zoo.agent import atomic
from zoo.errors import BadInput, RunFailed
from zoo.storage import s3
from zoo.storage.remotes import Remote


class Archive(msgspec.Struct, frozen=True):
    url: str
    key: str
    folder: str

    def store(self) -> None:
        folder = Path(self.folder)
        with tempfile.TemporaryDirectory(prefix="zoo-") as scratch:
            with zipfile.ZipFile(packed := Path(scratch, "run.zip"), "w") as archive:
                for path in sorted(folder.rglob("*")):
                    archive.write(path, path.relative_to(folder))
            s3.upload(_remote(self.url), self.key, packed)

    def fetch(self) -> None:
        """Put the stored state, if there is one, in the folder's place."""
        with tempfile.TemporaryDirectory(prefix="zoo-") as scratch:
            if not s3.download(_remote(self.url), self.key, packed := Path(scratch, "run.zip")):
                return
            try:
                with (
                    zipfile.ZipFile(packed) as archive,
                    atomic.new_folder(Path(self.folder)) as new,
                ):
                    archive.extractall(new)
            except zipfile.BadZipFile as error:
                raise RunFailed(
                    f"{self.key} in {self.url} is damaged: {error}. Delete it to train again."
                ) from None


def check_store(url: str) -> None:
    if not re.fullmatch(r"s3://[\w.-]+(/[^?#@]*)?", url):
        raise BadInput("--run-store takes s3://BUCKET/PREFIX, with no credentials in it.")
    s3.check_writable(_remote(url))


def _remote(url: str) -> Remote:
    return Remote("for runs", {"url": url})
