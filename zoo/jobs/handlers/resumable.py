"""Whether a run would continue here exactly as it would have where it started."""

from __future__ import annotations

import shlex

from zoo.agent.identity.compare import Identity, differences, identity_of, in_one_line
from zoo.agent.provenance import Provenance
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput


def check_resumable(run: RunFolder, now: Provenance, *, allow_inexact: bool) -> bool:
    """Refuse other packages or numerics. Return whether the run stays exact."""
    then, spec = run.provenance(), run.spec()
    before, after = (Identity(packages=identity_of(side).packages) for side in (then, now))
    if changed := differences(before, after):
        command = shlex.join(["zoo", "resume", str(run.path), "--image", str(then.runtime.image)])
        raise BadInput(
            f"{run.path} cannot continue here: {in_one_line(changed)}. Resume it in its image: "
            f"{command}"
        )
    old, new = (side.runtime.gpu or side.runtime.cpu for side in (then, now))
    if spec.numerics == "portable" or old == new:
        return True
    if not allow_inexact:
        raise BadInput(
            f"{run.path} has native numerics and began on {old}, and this is {new}. Resume it "
            "there, or add --allow-inexact."
        )
    return False
