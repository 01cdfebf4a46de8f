"""SB3's zip: its limits, its members and the versions that it records. This needs no NumPy."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import BadInput

MAX_BYTES = 4 * 2**30
MAX_TEXT_BYTES = 256 * 2**20
MAX_MEMBERS = 10_000
# Weights hardly compress, so a large member that shrank this much is padding.
MAX_RATIO, _ALWAYS_FITS = 100, 64 * 2**20

_LFS_POINTER = b"version https://git-lfs"
_DISTRIBUTIONS = {
    "Python": "python",
    "Stable-Baselines3": "stable-baselines3",
    "PyTorch": "torch",
    "Numpy": "numpy",
    "Cloudpickle": "cloudpickle",
    "Gymnasium": "gymnasium",
    "Gym": "gym",
}
_VERSION = r"\d[\w.+-]{0,60}"


class Archive:
    """A zip whose members are within the limits. Raises ValueError where it is not."""

    def __init__(self, source: Path | bytes) -> None:
        with _zip_errors():
            self._zip = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
        members = self._zip.infolist()
        # In a truncated model, zipfile finds one of the zips that torch put inside it.
        if min((each.header_offset for each in members), default=0) != 0:
            raise ValueError("it is truncated: its list of files is missing")
        if len(members) > MAX_MEMBERS or sum(each.file_size for each in members) > MAX_BYTES:
            raise ValueError(
                f"it is too large: the limit is {MAX_BYTES // 2**30} GiB unpacked, in "
                f"{MAX_MEMBERS:,} files"
            )
        for member in members:
            if member.file_size > max(_ALWAYS_FITS, MAX_RATIO * member.compress_size):
                raise ValueError(
                    f"it is too large: {member.filename!r} unpacks to {member.file_size:,} bytes, "
                    f"over the limit of {MAX_RATIO} times its packed size"
                )
        # torch, and people who pack a folder again, put everything one level down.
        files = [each for each in members if not each.filename.startswith("__MACOSX")]
        tops = {"".join(each.filename.partition("/")[:2]) for each in files}
        top = tops.pop() if len(tops) == 1 and min(tops).endswith("/") else ""
        self.members = {each.filename.removeprefix(top): each for each in files}

    def read(self, name: str, limit: int = MAX_BYTES) -> bytes:
        if name not in self.members:
            raise ValueError(f"it has no {name}")
        member = self.members[name]
        if member.file_size > limit:
            raise ValueError(f"it is too large: {name} is over the limit of {limit:,} bytes")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} uses an unsupported compression method")
        with _zip_errors(), self._zip.open(member) as file:
            return file.read(member.file_size + 1)

    def close(self) -> None:
        self._zip.close()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that `path` is a real file, and turn parsing errors into a BadInput that names it."""
    try:
        if not path.is_file():
            raise BadInput(f"There is no file {path}. Check the path.")
        if is_lfs_pointer(path):
            raise BadInput(
                f"{path} is a Git LFS pointer, and not the file itself. Run `git lfs pull` in its "
                "repository."
            )
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is too large: the limit is {MAX_BYTES // 2**30} GiB")
        yield
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise BadInput(f"Cannot read {path}: {cause}. Download or save it again.") from error
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise BadInput(
            f"Cannot read {path}: it is not laid out as SB3 writes it ({type(error).__name__}: "
            f"{str(error)[:80]}). Download or save it again."
        ) from error


@contextmanager
def open_model(path: Path) -> Iterator[Archive]:
    with reading(path):
        archive = Archive(path)
        try:
            if "parameter_list" in archive.members:
                raise BadInput(
                    f"{path} is from Stable Baselines 2, on TensorFlow. Only SB3 agents import."
                )
            if missing := [name for name in ("data", "policy.pth") if name not in archive.members]:
                raise BadInput(
                    f"{path} is not a Stable-Baselines3 model: it has no {missing[0]}. Name the "
                    "zip that `model.save` wrote."
                )
            yield archive
        finally:
            archive.close()


def recorded_versions(archive: Archive) -> dict[str, str]:
    """Zips from before SB3 1.3 record its version at most."""
    texts = {
        name: archive.read(name, 2**20).decode(errors="replace") if name in archive.members else ""
        for name in ("system_info.txt", "_stable_baselines3_version")
    }
    lines = re.findall(rf"^(?:- )?([\w-]+): ({_VERSION})", texts["system_info.txt"], re.M | re.A)
    versions = {_DISTRIBUTIONS[name]: found for name, found in lines if name in _DISTRIBUTIONS}
    if own := re.match(_VERSION, texts["_stable_baselines3_version"], re.A):
        versions["stable-baselines3"] = own[0]
    return versions


def is_lfs_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"it is truncated, damaged or not a zip ({error})") from None
