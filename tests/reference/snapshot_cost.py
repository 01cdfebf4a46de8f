"""Time the saving of a run's state, with the catalogue's networks and a full replay buffer.

    python -m tests.reference.snapshot_cost

The Atari job needs 6 GB of memory and 17 GB in the temporary folder.
"""

import logging
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

import zoo
from zoo.runtime import numerics

SAVES = 3
JOBS = [
    ("ppo", "HalfCheetah-v4", {"n_steps": 64}, 64),
    ("sac", "HalfCheetah-v4", {"buffer_size": 1_000_000}, 1),
    ("tqc", "FetchPush-v4", {"buffer_size": 1_000_000}, 1),
    ("dqn", "PongNoFrameskip-v4", {"buffer_size": 100_000}, 4),
]


class Saves(logging.Handler):
    def __init__(self):
        super().__init__()
        self.seconds, self.size = [], 0

    def emit(self, record):
        if record.msg.startswith("Saved the state"):
            step, seconds = record.args
            self.seconds.append(seconds)
            self.size = sum(file.stat().st_size for file in Path().glob(f"**/resume/{step}/*"))


def main():
    numerics.restart_with_fixed_hash_order()
    with numerics.process_is_ours():
        numerics.activate(numerics.choose_numerics(None))
    from zoo.engine.training.run_state import SECONDS_BETWEEN_SNAPSHOTS, seconds_until_next_snapshot

    log = logging.getLogger("zoo")
    log.setLevel(logging.DEBUG)
    print(f"Median of {SAVES} saves; at least {SECONDS_BETWEEN_SNAPSHOTS:.0f} s between two.")
    for algo, env, values, steps_per_rollout in JOBS:
        log.handlers = [saves := Saves()]
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            zoo.train(
                algo,
                env,
                n_timesteps=SAVES * steps_per_rollout,
                hyperparams=values | {"callback": "tests.support.stops.FullBuffer"},
                resume_interval=1e-9,
                runtime="host",
                mlflow=False,
                progress=False,
            )
        seconds = statistics.median(saves.seconds)
        share = seconds / seconds_until_next_snapshot(seconds)
        print(
            f"{algo} {env}: {saves.size / 1e6:,.0f} MB in {seconds:.2f} s, {share:.3%} of training"
        )


if __name__ == "__main__":
    main()
