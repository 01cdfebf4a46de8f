"""Kill runs at random moments, and check that each still ends as an unbroken run does.

    python -m tests.reference.kills [--kills 100] [--seed 0]

Each run is the real command line in a process of its own. That process is forked from this one
after the imports, which saves a few seconds for every kill.
"""

import argparse
import importlib
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from zoo.cli.main import main as zoo_command
from zoo.runtime import numerics

PRELOADED = ("zoo.engine.training.loop", "zoo.api.train", "sb3_contrib")
STEPS = 4000
FLAGS = (
    *("--seed", "1", "--no-mlflow", "--runtime", "host", "--resume-interval", "0.02"),
    *("--eval-freq", "1000", "--eval-episodes", "1", "--save-freq", "1000"),
    *("--gym-packages", "tests.support.resume_envs"),
)


@dataclass
class Tally:
    kills: int = 0
    inside_a_save: int = 0
    from_a_snapshot: int = 0
    runs: int = 0
    equal: int = 0


class Process:
    def __init__(self, words, root):
        self.root, self.log = root, root.with_suffix(".log")
        self.began = time.time()
        sys.stdout.flush()
        self.pid = os.fork()
        if self.pid == 0:
            self._become(words)
        self.status = None

    def _become(self, words):
        code = 1
        try:
            log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(log, 1), os.dup2(log, 2)
            code = zoo_command(words)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def is_alive(self):
        if self.status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
        return self.status is None

    def wait_for(self, condition):
        while self.is_alive() and not condition():
            time.sleep(0.001)

    def has_begun_training(self):
        statuses = self.root.glob("*/[!.]*/status.json")
        return any(status.stat().st_mtime > self.began for status in statuses)

    def finish(self, *, kill=False):
        """Whether it died of our signal. Any other failure ends the check."""
        if kill and self.is_alive():
            os.kill(self.pid, signal.SIGKILL)
        self.wait_for(lambda: False)
        if self.status not in (0, -signal.SIGKILL):
            sys.exit(f"A run ended with status {self.status}:\n{self.log.read_text()}")
        return self.status != 0


def cases():
    from tests.support.stops import HER, TINY

    her = HER | {"replay_buffer_kwargs": {"copy_info_dict": True}}
    stacked = {"normalize": True, "frame_stack": 2}
    return [
        *((algo, algo, None, stacked, "auto") for algo in TINY),
        ("tqc+her", "tqc", "Goal-v0", her, "auto"),
        *((f"{algo} (sb3)", algo, None, {}, "sb3") for algo in ("ppo", "dqn", "sac")),
    ]


def drafts(folder):
    """What a process that was killed while it wrote has left."""
    return set(folder.rglob(".*.partial-*"))


def check(case, kills, generator, folder):
    from tests.support.stops import job, left_by
    from zoo.agent.run_folder import find_runs

    _, algo, env, values, engine = case
    described = job(algo, env, values=values | {"n_timesteps": STEPS})
    train = ["train", "--algo", algo, "--env", described["env"], "--engine", engine, *FLAGS]
    train += ["-conf", described["conf_file"], "--resume"]

    def start(root):
        runs = find_runs(root)
        if runs and generator.random() < 0.5:
            return Process(["resume", str(runs[0].path), "--no-mlflow", "--runtime", "host"], root)
        return Process([*train, "-f", str(root)], root)

    process = start(folder / "unbroken")
    process.wait_for(process.has_begun_training)
    training_began = time.time()
    process.finish()
    start_up, training = training_began - process.began, time.time() - training_began
    expected = left_by(find_runs(folder / "unbroken")[0].path)

    tally = Tally()
    while tally.kills < kills:  # a run that ends before its share of kills is followed by another
        root, killed = folder / str(tally.runs), True
        while killed:
            earlier_drafts = drafts(root)
            process = start(root)
            is_doomed = tally.kills < kills
            if is_doomed and generator.random() < 0.1:
                time.sleep(generator.uniform(0, start_up))
            elif is_doomed:
                process.wait_for(process.has_begun_training)
                time.sleep(generator.uniform(0, 2 * training / kills))
            if killed := process.finish(kill=is_doomed):
                tally.kills += 1
                tally.inside_a_save += bool(drafts(root) - earlier_drafts)
        (run,) = find_runs(root)
        tally.from_a_snapshot += process.log.read_text().count("Resuming from step")
        tally.runs += 1
        tally.equal += left_by(run.path) == expected and not drafts(run.path)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    numerics.restart_with_fixed_hash_order()
    with numerics.process_is_ours():
        numerics.activate(numerics.choose_numerics(None))
    for module in PRELOADED:
        importlib.import_module(module)

    generator, total, all_cases = random.Random(options.seed), Tally(), cases()
    print_row("job", (name.replace("_", " ") for name in vars(total)))
    for index, case in enumerate(all_cases):
        share = len(range(index, options.kills, len(all_cases)))
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            tally = check(case, share, generator, Path(folder))
        total = Tally(
            *(a + b for a, b in zip(vars(total).values(), vars(tally).values(), strict=True))
        )
        print_row(case[0], vars(tally).values())
    print_row("all", vars(total).values())
    return int(total.equal < total.runs)


def print_row(name, cells):
    print(f"{name:<12}" + "".join(f"{cell:>17}" for cell in cells), flush=True)


if __name__ == "__main__":
    sys.exit(main())
