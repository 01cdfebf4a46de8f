"""The CPU time of one action of an exported C header, beside that of `predict`."""

from __future__ import annotations

import argparse
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import zoo

AGENTS = ("ppo/CartPole-v1", "sac/Pendulum-v1", "tqc/FetchPush-v4")
PREDICTIONS = 2000
# Each observation depends on the last action, so that the compiler can skip none.
DRIVER = """
#include "policy.h"
#include <stdio.h>
#include <time.h>
int main(void) {
    float observation[POLICY_OBSERVATION_SIZE] = {0}, action[POLICY_ACTION_SIZE];
    long count = 0;
    const clock_t start = clock();
    while (count % 1000 || clock() - start < CLOCKS_PER_SEC) {
        policy_act(observation, action);
        observation[count++ % POLICY_OBSERVATION_SIZE] = 0.1f * action[0] + 0.01f;
    }
    printf("%f", 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)count);
    return observation[0] > 1e9f;
}
"""


def in_c(ref: str) -> float:
    with TemporaryDirectory() as folder:
        zoo.export(ref, "c", folder, runtime="host")
        Path(folder, "main.c").write_text(DRIVER)
        subprocess.run(["cc", "-std=c99", "-O2", "main.c", "-o", "act"], cwd=folder, check=True)
        return float(subprocess.check_output([f"{folder}/act"]))


def in_python(ref: str) -> float:
    agent = zoo.load(ref)
    observation, start = agent.make_env().reset(seed=0)[0], time.process_time()
    for _ in range(PREDICTIONS):
        agent.predict(observation)
    return 1e6 * (time.process_time() - start) / PREDICTIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refs", nargs="*", default=[f"{name}@latest" for name in AGENTS])
    print("| Agent | C, µs | `predict`, µs |\n|---|--:|--:|")
    for ref in parser.parse_args().refs:
        print(f"| {ref} | {in_c(ref):.1f} | {in_python(ref):.0f} |", flush=True)


if __name__ == "__main__":
    main()
