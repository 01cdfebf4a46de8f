"""The mean reward of uniformly random actions: the low ends in reference_scores.yaml."""

from __future__ import annotations

import argparse
import statistics

import gymnasium

from zoo.engine.envs.registry import register

EPISODES = 100


def random_score(env_id: str) -> float:
    register(env_id, ())
    with gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(env_id), EPISODES) as env:
        env.action_space.seed(0)
        for seed in range(EPISODES):
            env.reset(seed=seed)
            while not any(env.step(env.action_space.sample())[2:4]):
                pass
        return statistics.fmean(env.return_queue)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="+", metavar="ENV")
    for env in parser.parse_args().envs:
        print(f"{env}: {random_score(env):.2f}", flush=True)


if __name__ == "__main__":
    main()
