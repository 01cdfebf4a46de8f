"""A locked virtual environment: what an image holds of Python and sb3-zoo, with no container."""

from __future__ import annotations

import logging
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import filelock

from zoo.agent import atomic
from zoo.errors import BadInput
from zoo.runtime.context import OWN_LOCK, BuildContext, content_hash, docker_folder, lock_name
from zoo.runtime.own_lock import uv_command
from zoo.spec.masking import mask_text
from zoo.spec.workspace import Workspace

CACHE = "venvs"

_log = logging.getLogger("zoo")


def this_python() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclass(frozen=True)
class Venv:
    context: BuildContext
    python: str
    """The minor version, such as 3.11."""

    def ensure(self, workspace: Workspace) -> tuple[Path, Path]:
        """Its interpreter, and the folder that holds its `zoo` package. Both are made only once."""
        names = (f"docker/{lock_name(self.context.flavour)}", OWN_LOCK)
        locks = {name: self.context.files[name] for name in names if name in self.context.files}
        cache = workspace.cache / CACHE
        folder = cache / f"python{self.python}-{content_hash(locks)}"
        source = cache / f"source-{content_hash(self.context.files)}"
        cache.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(cache / ".lock"):  # several workers may start at once
            if not source.is_dir():
                with atomic.new_folder(source) as draft:
                    self.context.write_to(draft)
            if not ((folder / "installed").exists() and (folder / "bin" / "python").exists()):
                shutil.rmtree(folder, ignore_errors=True)
                try:
                    self._install(folder, {name: source / name for name in locks})
                except BaseException:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                (folder / "installed").touch()
        return folder / "bin" / "python", source

    def _install(self, folder: Path, locks: Mapping[str, Path]) -> None:
        if not re.fullmatch(r"3\.\d{1,2}", self.python):
            raise BadInput(f"The run names Python {self.python[:20]!r}, which is no version of it.")
        _log.info("Installing the lock of %s into %s.", self.context.tag, folder)
        installer = runpy.run_path(str(docker_folder() / "install.py"))
        environment = installer["uv_environment"]()
        base = sys.executable if self.python == this_python() else self.python
        _uv(
            ["venv", f"--python={base}", "--no-project", "--no-python-downloads", str(folder)],
            environment,
            f"The run needs Python {self.python}. Install it, as with "
            f"`uv python install {self.python}`.",
        )
        for name, lock in locks.items():
            _uv(
                [
                    *("pip", "install", f"--python={folder / 'bin' / 'python'}", "--no-deps"),
                    *("--require-hashes", f"--requirements={lock}"),
                    *(["--only-binary=:all:"] if name != OWN_LOCK else []),  # as in the image
                    *installer["wheel_sources"](self.context.flavour),
                ],
                environment,
                "On a closed network, set PIP_FIND_LINKS or PIP_INDEX_URL.",
            )


def _uv(words: list[str], environment: Mapping[str, str], advice: str) -> None:
    done = subprocess.run(
        [*uv_command("--runtime venv"), *words, "--no-config", "--quiet", "--color=never"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
    )
    if done.returncode != 0:
        raise BadInput(f"The venv cannot be built:\n{mask_text(done.stderr).strip()}\n{advice}")
