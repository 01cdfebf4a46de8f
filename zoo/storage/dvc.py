"""DVC's command line. Its Python classes are not a stable interface."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo.errors import RunFailed
from zoo.spec.masking import mask_text, secrets_in
from zoo.storage.remotes import Remote

_LONGEST_EXPLANATION = 600
_NO_CALLS_HOME = {"DVC_NO_ANALYTICS": "1", "CI": "1"}  # the second stops the check for updates


def run_dvc(root: Path, *words: str, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "dvc", "--wait-for-lock", *words],
        cwd=root,
        env={**os.environ, **_NO_CALLS_HOME, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        errors = re.sub(r"\x1b\[[0-9;]*m|Having any troubles.*", "", done.stderr)
        text = " ".join(mask_text(errors, secrets_in(dict(os.environ))).split())
        raise RunFailed(f"`dvc {words[0]}` failed: {text[:_LONGEST_EXPLANATION].rstrip('.')}.")
    return done.stdout


def transfer(command: str, remote: Remote, hashes: Iterable[str], cache: Path) -> None:
    """Run `dvc fetch` or `dvc push` for these objects, between `cache` and `remote`.

    It runs in a throw-away project. So it can name versions that the workspace has not checked
    out, waits for no lock, and leaves nothing behind when it fails.
    """
    from configobj import ConfigObj

    with TemporaryDirectory(prefix="zoo-dvc-") as scratch:
        root = Path(scratch)
        (root / ".dvc").mkdir()
        config = ConfigObj(encoding="utf-8")
        config["core"] = {"no_scm": "true", "remote": remote.name}
        config["cache"] = {"dir": str(cache)}
        # DVC's own check would report a damaged object as a missing one.
        config[f'remote "{remote.name}"'] = {**remote.options, "verify": "false"}
        with (root / ".dvc" / "config").open("wb") as file:
            config.write(file)
        outs = [{"path": md5, "hash": "md5", "md5": md5} for md5 in set(hashes)]
        (root / "agents.dvc").write_text(json.dumps({"outs": outs}))
        try:
            run_dvc(root, command, env={"DVC_SITE_CACHE_DIR": str(root / ".dvc" / "site")})
        except RunFailed as error:
            text = mask_text(str(error), secrets_in(dict(remote.options)))
            raise RunFailed(f"Cannot use {remote}. {text} Check it, and try again.") from None
