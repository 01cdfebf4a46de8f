"""Install a lock into a virtual environment. `make setup` and the Dockerfile both run this.

It needs only the standard library, and returns at once when there is nothing to do.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)  # the locks have wheels for these


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--flavour", choices=["cpu", "gpu"], help="default: as last time, or cpu")
    parser.add_argument("--dev", action="store_true", help="add the tools and this checkout")
    args = parser.parse_args()
    venv = args.venv.resolve()
    venv.mkdir(parents=True, exist_ok=True)
    with (venv / "installed").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)  # several `make train` may start on one fresh clone
        stamp.seek(0)
        installed = stamp.read().split()
        flavour = args.flavour or (installed[0] if installed else "cpu")
        wanted = [flavour, fingerprint(venv, flavour, args.dev)]
        if installed != wanted or not (venv / "bin" / "python").exists():
            stamp.truncate(0)
            install(venv, flavour, args.dev)
            stamp.write(" ".join(wanted))


def locks(flavour: str, dev: bool) -> list[Path]:
    names = ["installer", flavour, "dev"] if dev else ["installer", flavour]
    return [HERE / f"requirements-{name}.txt" for name in names]


def fingerprint(venv: Path, flavour: str, dev: bool) -> str:
    """Covers the path, since the scripts in a virtual environment break when it moves."""
    contents = b"".join(lock.read_bytes() for lock in locks(flavour, dev))
    return hashlib.sha256(os.fsencode(venv) + contents).hexdigest()


def install(venv: Path, flavour: str, dev: bool) -> None:
    check_python(venv)
    print(f"Installing the {flavour} lock into {venv}.", file=sys.stderr)
    python = venv / "bin" / "python"
    installer_lock, *other_locks = locks(flavour, dev)
    if not (python.exists() and (venv / "bin" / "uv").exists()):
        create(venv, installer_lock)
    uv_install = [str(python), "-m", "uv", "pip", "install", f"--python={python}", "--no-deps"]
    run(
        *uv_install,
        "--reinstall",
        "--require-hashes",
        "--only-binary=:all:",
        "--no-binary=antlr4-python3-runtime",  # pure Python; DVC needs a release that has no wheel
        "--no-binary=rliable",  # the same; the tests compare our statistics with it
        "--compile-bytecode",
        *(f"--requirements={lock}" for lock in (installer_lock, *other_locks)),
        *wheel_sources(flavour),
    )
    run(python, "-c", _ASSERT_FLAVOUR, flavour, advice="Remove the folder and run set-up again.")
    if dev:
        run(*uv_install, "--quiet", "--no-build-isolation", "--editable", HERE.parent)
        run(python, "-m", "zoo.runtime.left_out")


def check_python(venv: Path) -> None:
    """An environment that exists keeps the Python that made it."""
    config = venv / "pyvenv.cfg"
    exists = config.is_file() and (venv / "bin" / "python").exists()
    made_by = exists and re.search(r"^version\w* = (\d+)\.(\d+)", config.read_text(), re.MULTILINE)
    version = (int(made_by[1]), int(made_by[2])) if made_by else sys.version_info[:2]
    if not OLDEST_PYTHON <= version <= NEWEST_PYTHON:
        oldest, newest, found = (f"{a}.{b}" for a, b in (OLDEST_PYTHON, NEWEST_PYTHON, version))
        sys.exit(
            f"error: sb3-zoo supports Python {oldest} to {newest}, and "
            f"{venv if made_by else sys.executable} is Python {found}. "
            f"{'Remove that folder. ' if made_by else ''}Install a supported one, and name it: "
            f"make setup PYTHON=/path/to/python{oldest}"
        )


_ASSERT_FLAVOUR = """
import sys, torch
if (torch.version.cuda is not None) != (sys.argv[1] == "gpu"):
    sys.exit(f"torch {torch.__version__} is not the {sys.argv[1]} build.")
"""


def create(venv: Path, installer_lock: Path) -> None:
    """Make the environment and put the locked uv into it, with pip or with the user's own uv."""
    python = venv / "bin" / "python"
    if uv := shutil.which("uv"):
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        pip_install = [uv, "pip", "install", "--python", str(python)]
    else:
        run(sys.executable, "-m", "venv", venv, advice="Install python3-venv, or uv.")
        pip_install = [str(python), "-m", "pip", "install", "--disable-pip-version-check"]
    run(*pip_install, "--quiet", "--require-hashes", "-r", installer_lock)


def find_links() -> list[str]:
    links = os.environ.get("PIP_FIND_LINKS", "")
    return [links] if links and Path(links).is_dir() else links.split()


def wheel_sources(flavour: str) -> list[str]:
    """Options for uv, which reads none of pip's variables."""
    options = [f"--find-links={link}" for link in find_links()]
    if flavour == "cpu" and sys.platform == "linux" and not any(map(has_cpu_torch, find_links())):
        options.append("--torch-backend=cpu")
    return options


def has_cpu_torch(link: str) -> bool:
    """A page of links is taken to list it."""
    folder = Path(link.removeprefix("file://"))
    return link.startswith("http") or any(folder.glob("torch-*+cpu-*.whl"))


def uv_environment() -> dict[str, str]:
    """Make uv trust the system's certificates, and follow pip's index and CA bundle."""
    ours = {"UV_SYSTEM_CERTS": "1", "UV_HTTP_TIMEOUT": "300"}
    for pips, uvs in [("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), ("PIP_CERT", "SSL_CERT_FILE")]:
        if os.environ.get(pips):
            ours[uvs] = os.environ[pips]
    return {**ours, **os.environ}


def run(
    *command: str | Path,
    advice: str = "On a closed network, set PIP_FIND_LINKS or PIP_INDEX_URL (docs/setup.md).",
) -> None:
    if subprocess.run(command, env=uv_environment(), stdout=sys.stderr).returncode != 0:
        sys.exit(f"error: set-up failed; the cause is above. {advice}")


if __name__ == "__main__":
    main()
