"""Locks a workspace's requirements on top of the image's own, whose versions cannot move."""

from __future__ import annotations

import importlib.util
import logging
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from zoo.agent import atomic
from zoo.errors import BadInput
from zoo.runtime.context import content_hash, docker_folder, own_pins
from zoo.runtime.lock import Pin, pins, read_lock
from zoo.spec.masking import mask_text
from zoo.spec.requirements import LOCK, REQUIREMENTS, Requirements, read_requirements
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import read_text

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
# The image has both: torch in a build that no ordinary index offers, and sb3-zoo as source.
_NEVER_RESOLVED = ("torch", "sb3-zoo")
_IN_THE_IMAGE = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "python_version": "3.11",
    "python_full_version": "3.11.2",
}

_log = logging.getLogger("zoo")


def ensure_locked(workspace: Workspace) -> None:
    """Write the workspace's lock unless it is up to date. Versions already locked are kept."""
    wanted, path = read_requirements(workspace), workspace.root / LOCK
    if not (wanted.packages or wanted.folders or (path.is_file() and own_pins(workspace))):
        return
    header = f"# Written by sb3-zoo from {REQUIREMENTS}. Format 1, inputs {_fingerprint(wanted)}."
    if path.is_file() and read_text(path).splitlines()[:1] == [header]:
        return
    _log.info("Locking %s into %s.", REQUIREMENTS, path)
    projects = [folder for folder in wanted.folders if _project_files(folder)]
    lines = [*wanted.packages, *(folder.as_uri() for folder in projects)]
    resolved = _resolve(lines, own_pins(workspace)) if lines else ""
    atomic.write_bytes(path, f"{header}\n{_beyond_the_image(resolved)}".encode())


def _fingerprint(wanted: Requirements) -> str:
    """It holds no path, so that a committed lock is up to date in every clone."""
    inputs = {
        f"{index}/{path.name}": "\n".join(read_text(path).splitlines()).encode()
        for index, folder in enumerate(wanted.folders)
        for path in _project_files(folder)
    }
    texts = {"packages": "\n".join(sorted(wanted.packages)), "image": _constraints()}
    return content_hash(inputs | {name: text.encode() for name, text in texts.items()})


def _project_files(folder: Path) -> list[Path]:
    return [folder / name for name in _PROJECT_FILES if (folder / name).is_file()]


def _constraints() -> str:
    """The GPU lock has all that the CPU lock has, so one resolution serves both images."""
    return "".join(
        f"{pin.name}=={pin.version}{' ; ' * bool(pin.marker)}{pin.marker}\n"
        for pin in pins(read_lock("gpu"))
        if pin.name not in _NEVER_RESOLVED
    )


def _resolve(lines: list[str], earlier: str) -> str:
    installer = runpy.run_path(str(docker_folder() / "install.py"))
    files = {
        "requirements": "\n".join(lines),
        "constraints": _constraints(),
        "excludes": "\n".join(_NEVER_RESOLVED),
        "output-file": earlier,
    }
    with tempfile.TemporaryDirectory(prefix="zoo-lock-") as folder:
        for name, text in files.items():
            Path(folder, f"{name}.txt").write_text(text, encoding="utf-8")
        done = subprocess.run(
            [
                *(
                    *uv_command(f"Locking {REQUIREMENTS}"),
                    "pip",
                    "compile",
                    f"{folder}/requirements.txt",
                    "--universal",
                ),
                *(f"--{name}={folder}/{name}.txt" for name in files if name != "requirements"),
                *(f"--find-links={link}" for link in installer["find_links"]()),
                *("--python-version=3.11", "--no-python-downloads", "--no-config", "--no-sources"),
                *("--generate-hashes", "--no-header", "--no-annotate", "--color=never"),
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=installer["uv_environment"](),
        )
    if done.returncode != 0:
        raise BadInput(
            f"{REQUIREMENTS} cannot be locked beside the image's own packages:\n"
            f"{mask_text(done.stderr).strip()}\n"
            "Check the names, and allow the versions that the image has."
        )
    return done.stdout


def uv_command(purpose: str) -> list[str]:
    if importlib.util.find_spec("uv"):
        return [sys.executable, "-P", "-m", "uv"]
    if program := shutil.which("uv"):
        return [program]
    raise BadInput(f"{purpose} needs uv. Install it with `pip install uv`.")


def _beyond_the_image(resolved: str) -> str:
    """The pins with their hashes, less what the image has and less the user's own folders."""
    present = {pin.name for pin in pins(read_lock("cpu")) if _applies(pin)}
    kept = []
    for entry in re.findall(r"^\S.*\n(?: .*\n)*", resolved, re.MULTILINE):
        if found := pins(entry):
            kept += [entry] * (found[0].name not in present)
        elif not re.match(r"([\w.-]+ @ )?file:", entry):
            raise BadInput(
                f"{mask_text(entry.splitlines()[0])} comes from no package index, so it cannot be "
                f"locked. Clone it, and name its folder in {REQUIREMENTS}."
            )
    return "".join(kept)


def _applies(pin: Pin) -> bool:
    from packaging.markers import Marker

    return not pin.marker or Marker(pin.marker).evaluate(_IN_THE_IMAGE)
