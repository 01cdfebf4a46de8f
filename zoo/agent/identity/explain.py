"""How two runs differ, in full: for `zoo diff` and `zoo reproduce`."""

from __future__ import annotations

import difflib
import re
from typing import Any

import msgspec

from zoo.agent.changes import Change, changes
from zoo.agent.identity.compare import EDITED, differences, identity_of
from zoo.agent.identity.copies import copy_of
from zoo.agent.manifest import Manifest
from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import RunFolder
from zoo.spec.masking import mask

CODE = "code."
"""Starts the key of a change in one of the user's files."""

_MAX_DIFF_BYTES = 2**20


def provenance_changes(a: Provenance | Manifest, b: Provenance | Manifest) -> list[Change]:
    """The user's files where they are not the same experiment, then versions and runtime."""
    found = differences(identity_of(a), identity_of(b))
    code = [Change(CODE + each.key, each.a, each.b) for each in found if each.part == "files"]
    return [*code, *changes(_facts(a), _facts(b))]


def code_diff(change: Change, run_a: RunFolder | None, run_b: RunFolder | None) -> str:
    """A unified diff of the two runs' copies of a file, or nothing if either has none."""
    name, texts = change.key.removeprefix(CODE), []
    for run, versions in ((run_a, change.a), (run_b, change.b)):
        # A file that changed during a run is shown in the version that the other run lacks.
        shared = set(change.a.split(EDITED)) & set(change.b.split(EDITED))
        digest = next((each for each in versions.split(EDITED) if each not in shared), versions)
        copy = run and copy_of(run.code, name, digest)
        if not copy or not copy.is_file() or copy.stat().st_size > _MAX_DIFF_BYTES:
            return ""
        texts.append(copy.read_text(errors="replace").splitlines())
    lines = difflib.unified_diff(texts[0], texts[1], f"a/{name}", f"b/{name}", lineterm="")
    printable = (re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", line) for line in lines)
    return "" if any("\0" in line for text in texts for line in text) else "\n".join(printable)


def _facts(made: Provenance | Manifest) -> dict[str, Any]:
    runtime = msgspec.to_builtins(made.runtime)
    kept = {k: v for k, v in runtime.items() if k not in ("files", "user_code", "code_group")}
    return mask({"versions": made.versions, "runtime": kept})
