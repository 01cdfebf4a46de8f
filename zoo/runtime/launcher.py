"""Run Python in the pinned image as if it were a child process."""

from __future__ import annotations

import os
import secrets
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from zoo.errors import BadInput, RunFailed
from zoo.runtime import docker
from zoo.runtime.gpu import gpu_options, require_gpu
from zoo.runtime.images import ensure_image
from zoo.runtime.mounts import plan_mounts
from zoo.signals import signals_handled_by
from zoo.spec.requirements import read_requirements
from zoo.spec.workspace import Workspace

_SECONDS_TO_SAVE = 600
_SHARED_MEMORY = "4g"
_STATE = "{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}}"


@dataclass(frozen=True)
class Exit:
    code: int
    out_of_memory: bool


def run_in_container(
    argv: Sequence[str],
    *,
    runtime: str,
    workspace: Workspace,
    stdin: bytes | Iterable[bytes],
    on_line: Callable[[bytes], None],
    read_only: Sequence[Path] = (),
    writable: Sequence[Path] = (),
    env: Mapping[str, str] | None = None,
    use_gpu: bool = False,
    image: str | None = None,
) -> Exit:
    """Run `python <argv>` as the calling user, with no network, until it exits.

    It sees the workspace, the folders in its requirements, and the named paths, which must exist.
    `on_line` gets each line of its standard output with the line's ending. SIGINT and SIGTERM are
    passed on to it.
    """
    if use_gpu:
        require_gpu()
    read_only = [*read_only, *read_requirements(workspace).folders]
    mounts = plan_mounts(writable=[workspace.root, *writable], read_only=read_only)
    engine = docker.find_engine()
    options = [
        *_user_options(engine),
        *security_options(engine),
        *(mount.option() for mount in mounts),
        *(gpu_options(engine) if use_gpu else ()),
        *(f"--env={key}={value}" for key, value in {**_caches(workspace), **(env or {})}.items()),
        *_own_options(),
    ]
    image_id = ensure_image(runtime, workspace, image).id
    name = f"zoo-{os.getpid()}-{secrets.token_hex(4)}"
    with _removed_afterwards(name):
        docker.do(
            "create",
            f"--name={name}",
            f"--label=sb3-zoo.workspace={workspace.root}",
            f"--workdir={Path.cwd()}",
            f"--shm-size={_SHARED_MEMORY}",
            f"--stop-timeout={_SECONDS_TO_SAVE}",
            "--init",
            "--interactive",
            "--network=none",
            "--log-driver=none",
            "--entrypoint=python",
            *options,
            image_id,
            *argv,
        )
        _follow(name, stdin, on_line)
        return _exit_of(name)


def security_options(engine: docker.Engine) -> list[str]:
    """A snap's AppArmor profile cannot start a process under no-new-privileges.

    SELinux would deny the mounts, and the other way out, relabelling, changes the user's files.
    """
    options = ["no-new-privileges"] * (not engine.snap) + ["label=disable"] * engine.selinux
    return [f"--security-opt={option}" for option in options]


def _user_options(engine: docker.Engine) -> list[str]:
    if engine.rootless:  # there, the container's root is the calling user
        return ["--user=0:0"]
    groups = (f"--group-add={group}" for group in os.getgroups())
    return [f"--user={os.getuid()}:{os.getgid()}", *groups]


def _caches(workspace: Workspace) -> dict[str, str]:
    """Compiled kernels and font lists outlive the container, so that the next one starts fast."""
    folder = workspace.local_state / "container-cache"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return {}
    return {"XDG_CACHE_HOME": str(folder), "NUMBA_CACHE_DIR": str(folder / "numba")}


def _own_options() -> list[str]:
    try:
        return shlex.split(os.environ.get("ZOO_DOCKER_ARGS", ""))
    except ValueError as error:
        raise BadInput(f"ZOO_DOCKER_ARGS cannot be split into words: {error}.") from None


@contextmanager
def _removed_afterwards(name: str) -> Iterator[None]:
    """Stop and remove the container when the block ends, even if this process is killed.

    A shell waits for the end of a pipe that only this process holds open.
    """
    watchdog = subprocess.Popen(
        ["sh", "-c", 'read -r _; "$0" stop "$1"; "$0" rm --force "$1"', docker.client(), name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    except BaseException:
        watchdog.communicate()  # the container may still be saving
        raise
    threading.Thread(target=watchdog.communicate, daemon=True).start()


def _follow(name: str, stdin: bytes | Iterable[bytes], on_line: Callable[[bytes], None]) -> None:
    # In a session of its own the client misses the terminal's Ctrl-C, which so arrives only once.
    with (
        subprocess.Popen(
            [docker.client(), "start", "--attach", "--interactive", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as client,
        _signals_passed_on(name, client),
    ):
        assert client.stdin and client.stdout
        threading.Thread(target=feed, args=(client.stdin, stdin), daemon=True).start()
        try:
            for line in client.stdout:
                on_line(line)
        except BaseException:
            client.kill()
            raise
        client.wait()


def feed(pipe: IO[bytes], content: bytes | Iterable[bytes]) -> None:
    """Write each part as it comes, then close the pipe."""
    with suppress(OSError, ValueError), pipe:
        for part in [content] if isinstance(content, bytes) else content:
            pipe.write(part)
            pipe.flush()


def _signals_passed_on(name: str, client: subprocess.Popen[bytes]) -> AbstractContextManager[None]:
    def deliver(signal_name: str) -> None:
        # The container may not have started yet.
        while client.poll() is None and docker.ask("kill", "-s", signal_name, name).returncode:
            time.sleep(0.05)

    def pass_on(number: int, _frame: object) -> None:
        threading.Thread(target=deliver, args=(signal.Signals(number).name,), daemon=True).start()

    return signals_handled_by(pass_on)


def _exit_of(name: str) -> Exit:
    answer = docker.ask("container", "inspect", "--format", _STATE, name)
    status, code, out_of_memory = answer.stdout.split() or ("gone", "", "")
    if status == "exited":
        return Exit(int(code), out_of_memory == "true" and code != "0")
    if status == "created":
        raise RunFailed("The container did not start; Docker's message is above.")
    raise RunFailed(
        "The container was removed, or its engine went away, while it ran. `zoo doctor` shows "
        "the engine's state, and `zoo resume` goes on with a run."
    )
