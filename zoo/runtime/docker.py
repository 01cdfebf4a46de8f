"""Calls to the Docker client, and what its engine says about itself.

Set-up imports this module before anything is installed, so it needs only the standard library.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import BadInput, RunFailed

PLATFORM = "linux/amd64"
_ANSWER_SECONDS = 15
_STDERR = 2
_EMULATORS = Path("/proc/sys/fs/binfmt_misc")


class NoEngine(BadInput):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"No Docker engine answers: {cause}. Start one, or run on this machine with "
            "`make train` or `zoo train --runtime host`."
        )
        self.cause = cause


@dataclass(frozen=True)
class Engine:
    version: str
    rootless: bool
    desktop: bool
    runtimes: tuple[str, ...]
    cdi_folders: tuple[str, ...] = ()
    """Where it looks for Container Device Interface specifications. Empty if CDI is off."""
    snap: bool = False
    selinux: bool = False
    architecture: str = "x86_64"

    def obstacle(self) -> str | None:
        """Why the images may not run, although the engine answers."""
        if self.snap:
            return "Docker is Ubuntu's snap, which sees neither /tmp nor folders outside your home"
        # Elsewhere the engine is in a virtual machine, which brings its own emulator.
        is_local = sys.platform == "linux" and not self.desktop
        if is_local and self.architecture not in ("x86_64", "amd64") and not _emulates_x86():
            return (
                f"The images are for x86-64, and this {self.architecture} machine has no emulator"
            )
        return None


def _emulates_x86() -> bool:
    entries = (path for path in _EMULATORS.glob("*") if re.search("x86.64|rosetta", path.name))
    return any(path.read_text().startswith("enabled") for path in entries)


def find_engine() -> Engine:
    """The engine that the client is set up for, or `NoEngine` with the cause."""
    try:
        answer = ask("info", "--format", "{{json .}}", timeout=_ANSWER_SECONDS)
        info = json.loads(answer.stdout)
    except subprocess.TimeoutExpired:
        raise NoEngine(f"`docker info` was silent for {_ANSWER_SECONDS} s") from None
    except ValueError:
        info = {}
    if not info.get("ServerVersion"):
        complaint = "\n".join(info.get("ServerErrors") or ()) or answer.stderr
        raise NoEngine(_one_line(complaint) or "`docker info` named no server")
    return Engine(
        version=info["ServerVersion"],
        rootless="name=rootless" in (info.get("SecurityOptions") or ()),
        desktop=info.get("OperatingSystem") == "Docker Desktop",
        runtimes=tuple(info.get("Runtimes") or ()),
        cdi_folders=tuple(info.get("CDISpecDirs") or ()),
        snap=str(info.get("DockerRootDir")).startswith("/var/snap/"),
        selinux="name=selinux" in (info.get("SecurityOptions") or ()),
        architecture=info.get("Architecture") or "x86_64",
    )


def client() -> str:
    path = shutil.which("docker")
    if path is None:
        raise NoEngine("the `docker` command is not installed")
    return path


def ask(*arguments: str, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    """Run a quick command and return its answer, whether it succeeded or not."""
    return subprocess.run(
        [client(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def do(*arguments: str) -> str:
    """Run a quick command that must succeed, and return what it printed."""
    answer = ask(*arguments)
    if answer.returncode != 0:
        raise RunFailed(f"`docker {arguments[0]}` failed: {_one_line(answer.stderr)}.")
    return answer.stdout.strip()


def show(*arguments: str, env: dict[str, str] | None = None, stdout: int = _STDERR) -> bool:
    """Run a long command with its progress on standard error, and say whether it succeeded."""
    command = [client(), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=stdout, env=env)
    return done.returncode == 0


def _one_line(text: str) -> str:
    return " ".join(text.split()).rstrip(".?")
