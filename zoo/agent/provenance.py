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
    """SHA-256 of the bytes of the modules that the spec names, to compare with release 1's runs."""
    files: dict[str, str] | msgspec.UnsetType = msgspec.UNSET
    """The hash of each of the user's files that the run read. Release 1 did not record these."""
    code_group: str | msgspec.UnsetType = msgspec.UNSET
    """Shared by the neighbouring runs that have the same files and packages."""
    workspace_commit: str | msgspec.UnsetType = msgspec.UNSET
    """Of the user's repository, where `git_commit` is sb3-zoo's."""
    workspace_dirty: bool | msgspec.UnsetType = msgspec.UNSET


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    versions: dict[str, str]
    runtime: Runtime
