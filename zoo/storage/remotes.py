"""What a workspace's DVC config says about its remotes and its cache, read without DVC."""

from __future__ import annotations

import configparser
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from zoo.agent import atomic
from zoo.errors import BadInput, did_you_mean
from zoo.spec.masking import mask_text
from zoo.spec.yaml_files import read_text

ARTIFACTS = "mlflow"
"""The remote that says where MLflow's artifacts go. DVC itself never uses it."""

# Other options can name credential files and programs, so another's repository may not set them.
_ADDRESS_OPTIONS = ("url", "endpointurl", "region")
_PATH_OPTION = re.compile(r"(path|file)$")
_SECTION = re.compile(r"'?remote \"(.+)\"'?")


@dataclass(frozen=True)
class Remote:
    name: str
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Empty for a remote that only DVC's global config describes."""

    @property
    def url(self) -> str:
        return self.options.get("url", "")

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
        sections = _read([folder / "config", folder / "config.local"])
        remotes = {}
        for section, options in sections.items():
            if match := _SECTION.fullmatch(section):
                kept = {k: v for k, v in options.items() if is_ours or k in _ADDRESS_OPTIONS}
                remotes[match[1]] = Remote(match[1], _with_absolute_paths(kept, folder))
        cache = sections.get("cache", {}).get("dir", "cache") if is_ours else "cache"
        default = sections.get("core", {}).get("remote")
        if default and is_ours:
            remotes.setdefault(default, Remote(default))
        return cls(folder / Path(cache).expanduser(), remotes, default)

    def remote(self, name: str | None = None) -> Remote:
        chosen = name or self.default
        if chosen is None:
            raise BadInput("DVC has no default remote here. `zoo init` or `zoo remote` sets one.")
        if chosen not in self.remotes:
            hint = did_you_mean(chosen, self.remotes)
            raise BadInput(f"DVC has no remote {chosen}.{hint} `dvc remote list` shows them.")
        return self.remotes[chosen]

    def sources(self, name: str | None = None) -> list[Remote]:
        """Where to look for an agent: the named remote, or the default and then any folders."""
        first = self.remote(name)
        others = [r for r in self.remotes.values() if r.folder and r != first and not name]
        return [first, *others]


def set_remotes(root: Path, default: Remote, *others: Remote) -> None:
    """Add or replace remotes in one write, where `dvc remote` would take a call for each option."""
    from configobj import ConfigObj

    path = root / ".dvc" / "config"
    config = ConfigObj(str(path), encoding="utf-8", indent_type="    ")
    config.setdefault("core", {})["remote"] = default.name
    for remote in (default, *others):
        config[f'remote "{remote.name}"'] = dict(remote.options)
    config.filename = None
    atomic.write_bytes(path, b"\n".join([*config.write(), b""]))


def _read(paths: list[Path]) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, delimiters=("=",), inline_comment_prefixes=("#",)
    )
    for path in filter(Path.is_file, paths):
        try:
            parser.read_string("\n".join(map(str.strip, read_text(path).splitlines())))
        except configparser.Error:  # its message would quote a line, which may hold a key
            raise BadInput(f"Cannot read {path}. `dvc config --list` shows the line.") from None
    return {
        section: {key: re.sub(r"^(['\"])(.*)\1$", r"\2", text) for key, text in options.items()}
        for section, options in parser.items()
    }


def _with_absolute_paths(options: dict[str, str], base: Path) -> dict[str, str]:
    def is_path(key: str, value: str) -> bool:
        return "://" not in value if key == "url" else bool(_PATH_OPTION.search(key))

    return {
        key: str((base / Path(value).expanduser()).resolve()) if is_path(key, value) else value
        for key, value in options.items()
    }
