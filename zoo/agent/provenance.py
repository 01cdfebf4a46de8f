"""A run's provenance: library versions, the image, the code and the processor."""

from __future__ import annotations

from typing import Literal

import msgspec


class Runtime(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["host", "docker-cpu", "docker-gpu"] = "host"
    image: str | None = None
    """The content tag of the run's image. On the host, the tag of the equivalent image."""
    image_id: str | None = None
    base_image: str | None = None
    lock_hash: str | None = None
    git_commit: str | None = None
    git_dirty: bool | None = None
    cpu: str | None = None
    gpu: str | None = None
    threads: int = 1
    numerics_version: int = 0
    user_code: dict[str, str] = {}
    """SHA-256 of the source of each of the user's own modules that the run imported."""


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    versions: dict[str, str]
    runtime: Runtime
