"""Whether a run would continue here exactly as it would have where it started."""

from __future__ import annotations

import logging
import shlex

from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import RunFolder
from zoo.agent.versions import release
from zoo.errors import BadInput

# These touch no number that a run computes.
_HARMLESS = ("python", "sb3-zoo", "cloudpickle")

log = logging.getLogger("zoo")


def check_resumable(run: RunFolder, now: Provenance, *, allow_inexact: bool) -> bool:
    """Refuse another lock, Python minor or numerics version. Return whether the run stays exact."""
    then, spec = run.provenance(), run.spec()
    before, after = _deciding(then), _deciding(now)
    if changes := [
        f"{k} was {v} and is {after.get(k)}" for k, v in before.items() if after.get(k) != v
    ]:
        command = shlex.join(["zoo", "resume", str(run.path), "--image", str(then.runtime.image)])
        raise BadInput(
            f"{run.path} cannot go on here: {'; '.join(changes)}. Resume it in its image: {command}"
        )
    if edited := [
        k for k, v in then.runtime.user_code.items() if now.runtime.user_code.get(k, v) != v
    ]:
        log.warning("Edited since the run began, which may change it: %s.", ", ".join(edited))
    old, new = (side.runtime.gpu or side.runtime.cpu for side in (then, now))
    if spec.numerics == "portable" or old == new:
        return True
    if not allow_inexact:
        raise BadInput(
            f"{run.path} has native numerics and began on {old}, and this is {new}. Resume it "
            "there, or add --allow-inexact."
        )
    return False


def _deciding(provenance: Provenance) -> dict[str, object]:
    return {
        "the lock": provenance.runtime.lock_hash,
        "the numerics version": provenance.runtime.numerics_version,
        "Python": ".".join(map(str, release(provenance.versions.get("python"))[:2])),
        **{name: version for name, version in provenance.versions.items() if name not in _HARMLESS},
    }
