"""zoo-requirements.txt: the extra packages that a workspace's own code needs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import BadInput
from zoo.spec.masking import mask_text
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import NO_BREAK_SPACE, read_text

REQUIREMENTS = "zoo-requirements.txt"
LOCK = "zoo-requirements.lock"

_COMMENT = re.compile(r"(^|\s)#.*")
_FOLDER = re.compile(r"(?:(?:-e|--editable)[\s=]+|(?=[.~/]))(.+)")


@dataclass(frozen=True)
class Requirements:
    packages: tuple[str, ...] = ()
    """From a package index. They are locked and go into the image."""
    folders: tuple[Path, ...] = ()
    """The user's own projects. They are imported in place."""

    def import_roots(self) -> list[Path]:
        return [folder / "src" if (folder / "src").is_dir() else folder for folder in self.folders]


def read_requirements(workspace: Workspace) -> Requirements:
    path = workspace.root / REQUIREMENTS
    if not path.is_file():
        return Requirements()
    packages, folders = [], []
    for number, text in enumerate(read_text(path).replace(NO_BREAK_SPACE, " ").splitlines(), 1):
        line = _COMMENT.sub("", text).strip()
        where = f"{path}, line {number}: {mask_text(line)[:200]!r}"
        if match := _FOLDER.fullmatch(line):
            folders.append(_folder(workspace, match[1], where))
        elif line:
            packages.append(_package(line, where))
    return Requirements(tuple(packages), tuple(folders))


def _folder(workspace: Workspace, name: str, where: str) -> Path:
    folder = os.path.normpath(workspace.root / name)  # keep symlinks: containers mount this path
    if os.path.isdir(folder):  # noqa: PTH112
        return Path(folder)
    raise BadInput(
        f"{where} is not a folder. Give an absolute path, or one from the workspace. For a wheel, "
        "give its name and version here, and its folder in PIP_FIND_LINKS."
    )


def _package(line: str, where: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        if (requirement := Requirement(line)).url is None:
            return str(requirement)
    except InvalidRequirement:
        pass
    raise BadInput(
        f"{where} cannot be locked. A line takes a package, such as shapely>=2, or a folder, such "
        "as ../my-envs. Clone a repository and name its folder; name an index in PIP_INDEX_URL."
    )
