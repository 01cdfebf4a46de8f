"""A workspace's remotes and cache, as DVC itself reads them from its four levels of config."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zoo.agent import atomic
from zoo.errors import BadInput, did_you_mean
from zoo.spec.masking import mask_text

TEAM = "team"
ARTIFACTS = "mlflow"
"""The remote that says where MLflow's artifacts go. DVC itself never uses it."""

# Other options can name credential files and programs, so another's repository may not set them.
_ADDRESS_OPTIONS = ("url", "endpointurl", "region")


@dataclass(frozen=True)
class Remote:
    name: str
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def url(self) -> str:
        return str(self.options.get("url", ""))

    @property
    def folder(self) -> Path | None:
        return Path(self.url) if self.url and "://" not in self.url else None

    @property
    def is_s3(self) -> bool:
        return self.url.startswith("s3://")

    def __str__(self) -> str:
        where = " at ".join(filter(None, [self.url, self.options.get("endpointurl")]))
        return f"the remote {self.name}" + (f" ({mask_text(where)})" if where else "")


@dataclass(frozen=True)
class DvcConfig:
    cache: Path
    remotes: dict[str, Remote]
    default: str | None

    @classmethod
    def of(cls, root: Path, *, is_ours: bool = True) -> DvcConfig:
        folder = root / ".dvc"
        if not folder.is_dir():
            return cls(folder / "cache", {}, None)
        if importlib.util.find_spec("dvc") is None:
            raise BadInput(
                "This needs DVC, which the images leave out. Run `zoo pull` on the host."
            )
        from zoo.storage import dvc_compat

        if is_ours:
            cache, remotes, default = dvc_compat.read_config(folder)
        else:
            cache, remotes, default = dvc_compat.read_shared_config(folder, _ADDRESS_OPTIONS)
        named = {name: Remote(name, options) for name, options in remotes.items()}
        return cls(Path(cache or folder / "cache"), named, default)

    def remote(self, name: str | None = None) -> Remote:
        chosen = name.lower() if name else self.default  # as in DVC
        if chosen is None:
            raise BadInput("DVC has no default remote here. `zoo init` or `zoo remote` sets one.")
        if chosen not in self.remotes:
            hint = did_you_mean(chosen, self.remotes)
            raise BadInput(f"DVC has no remote {chosen}.{hint} `dvc remote list` shows them.")
        if self.remotes[chosen].options.get("version_aware"):
            raise BadInput(
                f"The remote {chosen} is version_aware, so it does not keep files by their "
                "hashes. Use `dvc push` and `dvc pull` with it."
            )
        return self.remotes[chosen]

    def sources(self, name: str | None = None) -> list[Remote]:
        """Where to look for an agent: the named remote, or the default and then any folders."""
        first = self.remote(name)
        others = [r for r in self.remotes.values() if r.folder and r != first and not name]
        return [first, *others]


def without_address(remote: Remote | None) -> dict[str, Any]:
    """The options of an S3 remote that say how to log in and write."""
    options = remote.options if remote and remote.is_s3 else {}
    return {key: value for key, value in options.items() if key not in _ADDRESS_OPTIONS}


def set_remotes(root: Path, default: Remote, *others: Remote) -> None:
    """Add remotes or change their addresses, where `dvc remote` would take a call an option."""
    from configobj import ConfigObj

    path = root / ".dvc" / "config"
    config = ConfigObj(str(path), encoding="utf-8", indent_type="    ")
    config.setdefault("core", {})["remote"] = default.name
    for remote in (default, *others):
        section = config.get(f'remote "{remote.name}"', {})
        kept = {key: value for key, value in section.items() if key not in _ADDRESS_OPTIONS}
        config[f'remote "{remote.name}"'] = {**remote.options, **kept}
    config.filename = None
    atomic.write_bytes(path, b"\n".join([*config.write(), b""]))
