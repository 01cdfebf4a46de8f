"""The errors a user can meet. Each message names the cause and the fix."""

from __future__ import annotations

import difflib
import errno
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import TypeGuard


class ZooError(Exception):
    """Base of every error that sb3-zoo raises on purpose."""

    exit_code = 1
    users_traceback = ""
    """Set where the fault lies in the user's own code."""


class RunFailed(ZooError):
    """Training or evaluation started and could not finish."""


class BadInput(ZooError):
    """A flag, config, path or setting cannot be used as given."""

    exit_code = 2


class GateRefused(ZooError):
    """The load gate refused an agent."""

    exit_code = 3


class Interrupted(ZooError):
    """A signal stopped the work."""

    def __init__(self, message: str, exit_code: int = 130) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or nothing when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def is_in_users_code(error: BaseException) -> bool:
    """Whether the user's own code, which sb3-zoo called, lies between here and the fault."""
    package = Path(__file__).parent
    libraries = [package, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platlib"))]
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:  # such a file never got a frame
        files.append(error.filename)
    return any(p.is_file() and not any(map(p.is_relative_to, libraries)) for p in map(Path, files))


def is_out_of_space(error: BaseException) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain(error: BaseException) -> ZooError:
    """Any error as the one that a user is shown."""
    if isinstance(error, ZooError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted("Stopped by Ctrl-C.")
    if is_out_of_space(error) and not is_in_users_code(error):
        where = f" {error.filename}" if error.filename else ""
        return RunFailed(f"Cannot write{where}: {error.strerror}. Free some disk space.")
    summary = f"{type(error).__name__}: {str(error).strip().rstrip('.')}"
    if not is_in_users_code(error):
        return RunFailed(f"{summary}. --debug shows where it happened.")
    failure = RunFailed(f"Your own code failed with {summary}.")
    failure.users_traceback = "".join(traceback.format_exception(error))
    return failure


def error_with_code(exit_code: int, message: str) -> ZooError:
    """An error that another process reported."""
    kinds = {kind.exit_code: kind for kind in (RunFailed, BadInput, GateRefused)}
    return kinds[exit_code](message) if exit_code in kinds else Interrupted(message, exit_code)
