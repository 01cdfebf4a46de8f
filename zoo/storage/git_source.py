"""A look at another workspace through git, for its index and its remote."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo.errors import BadInput, RunFailed
from zoo.spec.masking import mask_text, secrets_in
from zoo.spec.workspace import Workspace

_ANSWER_SECONDS = 12
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# A link in another's repository must not lead to a file of this machine.
_SETTINGS = (
    *("core.symlinks=false", "core.autocrlf=false", "protocol.ext.allow=never"),
    *("http.lowSpeedLimit=1", f"http.lowSpeedTime={_ANSWER_SECONDS}"),
)


@contextmanager
def checked_out(url: str, rev: str | None) -> Iterator[Workspace]:
    """One commit of the repository at `url`, in a folder that goes away again."""
    if os.path.lexists(url):
        url = str(Path(url).resolve())
    with TemporaryDirectory(prefix="zoo-git-") as folder:
        _git(folder, url, "init", "--quiet")
        _git(folder, url, "ls-remote", "--", url, "HEAD", timeout=_ANSWER_SECONDS)
        _git(folder, url, "fetch", "--quiet", "--depth=1", "--", url, rev or "HEAD")
        _git(folder, url, "checkout", "--quiet", "FETCH_HEAD")
        source = Workspace(Path(folder))
        if not (source.registry / "index").is_dir():
            raise BadInput(
                f"{mask_text(url)} has no registry/index/ at its root. Commit one there after "
                "`zoo publish`."
            )
        yield source


def is_in_repository(folder: Path) -> bool:
    return any((above / ".git").exists() for above in (folder, *folder.parents))


def _git(folder: str, url: str, *words: str, timeout: float | None = None) -> None:
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
    # Inside a git hook, these would turn every command on the user's own repository.
    env = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
    try:
        git = subprocess.Popen(
            command,
            cwd=folder,
            env=env | {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise BadInput("--from needs git. Install it.") from None
    with git:
        try:
            errors = git.communicate(timeout=timeout)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            errors = f"no answer in {timeout} seconds"
        finally:
            if git.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(git.pid, signal.SIGKILL)  # its helper for HTTP or SSH too
    if git.returncode != 0:
        reason = mask_text(errors, secrets_in(url)).strip().partition("\n")[0].rstrip(".")
        raise RunFailed(
            f"Cannot read {mask_text(url)}: {reason}. Check the address, --rev and your access."
        )
