"""Other states of a workspace's files, from its own git repository. Nothing is fetched."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from pathlib import Path

_SHARED_BRANCHES = ("origin/HEAD", "@{upstream}")
_STATES_PER_BRANCH = 50


def both_sides(path: Path) -> list[bytes]:
    """Our and their copy of a file whose merge is not finished. Empty for any other file."""
    sides = [_git(path.parent, "cat-file", "blob", f":{side}:./{path.name}") for side in (2, 3)]
    return sides if all(sides) else []


def shared_states(root: Path, paths: Sequence[Path]) -> list[tuple[Path, bytes]]:
    """The files as this clone has seen them on the remote: its main branch first, oldest first."""
    commits: list[str] = []
    for branch in _SHARED_BRANCHES:
        if ref := _git(root, "rev-parse", "--symbolic-full-name", branch).decode().strip():
            seen = _git(root, "rev-list", "--walk-reflogs", f"-{_STATES_PER_BRANCH}", ref, "--")
            commits += [*reversed(seen.decode().split()), ref]
    states = (
        (path, _git(root, "cat-file", "blob", f"{commit}:./{path.relative_to(root)}"))
        for commit in dict.fromkeys(commits)
        for path in paths
    )
    return [(path, content) for path, content in dict.fromkeys(states) if content]


def file_beside(folder: Path, text: str, name: str) -> bytes:
    """The file `name` beside the first file below `folder` that held `text`, as of that commit."""
    search = (
        "log",
        "--reverse",
        "--format=%H",
        "--name-only",
        "--relative",
        f"-S{text}",
        "--",
        ".",
    )
    match _git(folder, *search).decode(errors="replace").split():
        case [commit, path, *_]:
            return _git(folder, "cat-file", "blob", f"{commit}:./{Path(path).with_name(name)}")
    return b""


def _git(folder: Path, *words: str) -> bytes:
    """Empty where git, the repository or what is asked for is missing."""
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        return b""
    return done.stdout if done.returncode == 0 else b""
