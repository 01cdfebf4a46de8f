"""`zoo eval`."""

from __future__ import annotations

from dataclasses import dataclass

from zoo.playing.datasets import play_into_dataset
from zoo.playing.scoring import Score, monitor_file, playback
from zoo.registry.opening import open_agent
from zoo.spec.options.declaration import Ref, option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import EPISODES, MonitorOptions
from zoo.spec.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(MonitorOptions):
    """Episodes"""

    episodes: int = option(10, "number of episodes", between=EPISODES)
    save_episodes: Ref | None = option(None, "keep the episodes as a Minari dataset", metavar="DIR")


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions, workspace: Workspace) -> Score:
    """Score an agent on episodes that start from the seeds `seed`, `seed + 1` and so on.

    Example:
        >>> score = zoo.evaluate("ppo/CartPole-v1", episodes=20)
        >>> score.mean_reward, score.std_reward
    """
    agent = open_agent(workspace, options.ref, options, options.which)
    episodes = playback(workspace, agent, options, episodes=options.episodes)
    monitor = monitor_file(options.reward_log)
    if options.save_episodes:
        return play_into_dataset(episodes, options.save_episodes, monitor)
    return episodes.play(monitor)
