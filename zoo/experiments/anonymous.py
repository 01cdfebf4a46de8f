"""Takes the author's folders and user name out of what goes into a bundle."""

from __future__ import annotations

import getpass
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.spec.workspace import Workspace

_NOBODY_IN_PARTICULAR = ("root", "user")


@dataclass(frozen=True)
class Anonymiser:
    folders: dict[str, str]
    """Each folder with what stands for it, the longest first."""
    user: str | None

    @classmethod
    def of(cls, workspace: Workspace) -> Anonymiser:
        places = {Path.home(): "~", workspace.root: "."}
        folders = {str(p): new for old, new in places.items() for p in (old, old.resolve())}
        user = None
        with suppress(KeyError, OSError):  # a container's user may have no name
            user = getpass.getuser()
        return cls(
            {old: folders[old] for old in sorted(folders, key=len, reverse=True) if old != "/"},
            None if user in _NOBODY_IN_PARTICULAR else user,
        )

    def without_folders(self, content: bytes) -> bytes:
        for old, new in self.folders.items():
            pattern = rb"(?<![\w.-])%s(?![\w-])" % re.escape(_encoded(old))
            content = re.sub(pattern, new.encode(), content)
        return content

    def without_user(self, content: bytes) -> bytes:
        if not self.user:
            return content
        pattern = rb"(?<![A-Za-z0-9])%s(?![A-Za-z0-9])" % re.escape(_encoded(self.user))
        return re.sub(pattern, b"user", content)

    def data(self, value: Any) -> Any:
        """JSON data. The user name is replaced only in paths: a module may have the same name."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if not isinstance(value, str) or "/" not in value:
            return value
        text = self.without_folders(_encoded(value))
        if re.match(rb"(\w+:)?[/~]", text):
            text = self.without_user(text)
        return text.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
