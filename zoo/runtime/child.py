"""Run Python as a child process that imports what this one would, under given numerics."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from zoo.agent.identity.files import is_library
from zoo.runtime.launcher import Exit, feed
from zoo.runtime.numerics import environment
from zoo.signals import signals_handled_by
from zoo.spec.run_spec import Numerics


def run_in_child(
    argv: Sequence[str],
    *,
    stdin: bytes | Iterable[bytes],
    on_line: Callable[[bytes], None],
    numerics: Numerics,
    env: Mapping[str, str] | None = None,
    hears_terminal: bool = True,
    venv: tuple[Path, Path] | None = None,
) -> Exit:
    """As `run_in_container`, on this machine. `venv` is another Python, and its sb3-zoo."""
    python, source = venv or (Path(sys.executable), Path(__file__).parents[2])
    searched = (path or str(Path.cwd()) for path in sys.path)
    paths = [str(source), *(path for path in searched if not (venv and is_library(f"{path}/")))]
    settings = {**environment(numerics, os.environ), "PYTHONPATH": os.pathsep.join(paths)}
    with (
        subprocess.Popen(
            [python, "-P", *argv],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**settings, **(env or {})},
            start_new_session=not hears_terminal,
        ) as child,
        signals_handled_by(lambda number, _frame: child.send_signal(number)),
    ):
        assert child.stdin and child.stdout
        pipe, child.stdin = child.stdin, None  # the thread closes it
        threading.Thread(target=feed, args=(pipe, stdin), daemon=True).start()
        try:
            for line in child.stdout:
                on_line(line)
        except BaseException:
            child.terminate()
            raise
    return Exit(child.returncode if child.returncode >= 0 else 128 - child.returncode, False)
