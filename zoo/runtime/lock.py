"""The locked Python packages, and how the installed ones differ from them."""

from __future__ import annotations

import hashlib
import re
import sys
from dataclasses import dataclass

from zoo.agent.versions import installed_version
from zoo.runtime.context import Flavour, docker_folder, lock_name

IMAGE_PYTHON = "3.11"

_PIN = re.compile(r"^([\w.-]+)===?([^\s;]+)(?: ; (.+?))?(?: \\)?$", re.MULTILINE)


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    marker: str


@dataclass(frozen=True)
class Drift:
    name: str
    locked: str
    installed: str | None


def read_lock(flavour: Flavour) -> str:
    return (docker_folder() / lock_name(flavour)).read_text(encoding="utf-8")


def pins(lock: str) -> list[Pin]:
    return [Pin(*fields) for fields in _PIN.findall(lock)]


def image_pins(lock: str) -> list[Pin]:
    """The pins that an image installs."""
    from packaging.markers import Marker

    image = {"python_version": IMAGE_PYTHON, "python_full_version": f"{IMAGE_PYTHON}.2"}
    image |= {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"}
    return [pin for pin in pins(lock) if not pin.marker or Marker(pin.marker).evaluate(image)]


def host_pins(lock: str) -> list[Pin]:
    """The pins that apply to this platform and Python."""
    from packaging.markers import Marker

    return [pin for pin in pins(lock) if not pin.marker or Marker(pin.marker).evaluate()]


def lock_hash(lock: str) -> str:
    """SHA-256 of the locked versions. Comments, and hashes of further wheels, leave it alone."""
    lines = sorted(f"{pin.name}=={pin.version};{pin.marker}\n" for pin in pins(lock))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def installed_flavour() -> Flavour:
    """The lock that this environment follows: on Linux, torch's plain build is the CUDA one."""
    torch = installed_version("torch")
    return "gpu" if sys.platform == "linux" and torch and not torch.endswith("+cpu") else "cpu"


def lock_drift(lock: str | None = None) -> list[Drift]:
    """Each package locked for this platform that is missing or has another version."""
    applicable = host_pins(read_lock(installed_flavour()) if lock is None else lock)
    compared = (Drift(pin.name, pin.version, installed_version(pin.name)) for pin in applicable)
    return [drift for drift in compared if drift.installed != drift.locked]
