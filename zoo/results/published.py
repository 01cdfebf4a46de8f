"""The scores that RL Baselines3 Zoo publishes, and when ours are comparable with them."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import msgspec

from zoo.spec.env_ids import successor, successor_is_another_task
from zoo.spec.yaml_files import read_yaml


class PublishedScore(msgspec.Struct, frozen=True):
    """The score of one training run. The standard deviation is over episodes."""

    algo: str
    env: str
    """As RL Zoo names it, which may be a retired id."""
    mean_reward: float
    std_reward: float
    n_timesteps: int
    episodes: int


@cache
def published_scores() -> tuple[PublishedScore, ...]:
    by_algo = read_yaml(Path(__file__).with_name("published.yaml"))
    return tuple(
        PublishedScore(algo, env, *figures)
        for algo, by_env in by_algo.items()
        for env, figures in by_env.items()
    )


def published_score(algo: str, env: str) -> PublishedScore | None:
    """RL Zoo's score for `algo` on an env whose scores compare with those of `env`."""
    ours = (score for score in published_scores() if score.algo == algo)
    return next((score for score in ours if scores_compare(score.env, env)), None)


def scores_compare(published_env: str, env: str) -> bool:
    """Whether scores made here on `env` measure the task that `published_env` was."""
    is_same_id = successor(published_env) == successor(env)
    return is_same_id and not successor_is_another_task(published_env)
