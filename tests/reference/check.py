"""Trains the reference jobs and compares their digests with the committed ones."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import zoo
from zoo.runtime import numerics
from zoo.spec.yaml_files import read_yaml

HERE = Path(__file__).parent
JOBS = read_yaml(HERE / "jobs.yaml")
DIGESTS = HERE / "digests.json"
EMULATOR = ["qemu-x86_64", "-cpu", "Haswell,check=off"]
SHORT = ("ppo", "sac-sb3", "trpo")


def committed():
    return json.loads(DIGESTS.read_text())


def train(name, folder, **changes):
    arguments = {"seed": 1, "numerics": "portable", "mlflow": False, "progress": False}
    return zoo.train(**(arguments | JOBS[name] | changes), log_folder=folder)


def check(names, *, renew=False, cpu=""):
    """Print a line for each job, and return how many failed."""
    expected, found = committed(), {}
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            result = train(name, folder)
            runtime = zoo.inspect(result.agent)["runtime"]
        found[name] = result.digest if cpu in runtime["cpu"] else f"trained on {runtime['cpu']}"
        other = "DIFFERS" if name in expected["digests"] else "new"
        verdict = "same" if found[name] == expected["digests"].get(name) else other
        print(f"{name:<9} {verdict:<8} {result.digest[:16]}  {runtime['kind']}, {runtime['cpu']}")
    failed = [name for name in names if found[name] != expected["digests"].get(name)]
    if renew:
        return renew_digests(expected, found, failed)
    if expected["numerics_version"] != numerics.NUMERICS_VERSION:
        print("The numerics version has changed: run `make repro-renew`.")
        return len(names)
    if failed:
        print("If the change is meant, raise NUMERICS_VERSION and run `make repro-renew`.")
    print(f"{len(names) - len(failed)} passed, {len(failed)} failed")
    return len(failed)


def renew_digests(expected, found, failed):
    changed = [name for name in failed if name in expected["digests"]]
    if changed and expected["numerics_version"] == numerics.NUMERICS_VERSION:
        print(f"{', '.join(changed)} changed: raise NUMERICS_VERSION in zoo/runtime/numerics.py.")
        return len(changed)
    digests = {name: (expected["digests"] | found).get(name) for name in JOBS}
    content = {"numerics_version": numerics.NUMERICS_VERSION, "digests": digests}
    DIGESTS.write_text(json.dumps(content, indent=2) + "\n")
    return 0


def emulate(names):
    """qemu does not follow a new program, so the emulated Python must train in its own process."""
    if not shutil.which(EMULATOR[0]):
        sys.exit(f"{EMULATOR[0]} is missing. Debian's package is qemu-user.")
    command = [*EMULATOR, sys.executable, "-m", __spec__.name, "--cpu", "Haswell", *names]
    settings = {"ZOO_RUNTIME": "host", "PYTHONHASHSEED": "0"}
    return subprocess.run(command, env=os.environ | settings).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="jobs of jobs.yaml, or `all`")
    parser.add_argument("--renew", action="store_true", help="commit to what is found")
    parser.add_argument("--emulated", action="store_true", help="a few jobs on an emulated Haswell")
    parser.add_argument("--cpu", default="", help="text that the training CPU's name must hold")
    args = parser.parse_args()
    names = list(JOBS) if args.names == ["all"] else args.names
    if unknown := set(names) - set(JOBS):
        parser.error(f"no job {', '.join(unknown)}; there are {', '.join(JOBS)}")
    if args.emulated:
        return emulate(names or SHORT)
    numerics.restart_with_fixed_hash_order()
    with numerics.process_is_ours():
        return min(check(names or list(JOBS), renew=args.renew, cpu=args.cpu), 1)


if __name__ == "__main__":
    sys.exit(main())
