"""`zoo train`."""

from __future__ import annotations

from zoo.experiments.training import TrainResult, train_run
from zoo.spec.options.keywords import takes
from zoo.spec.options.training import TrainOptions
from zoo.spec.workspace import Workspace


@takes(TrainOptions)
def train(options: TrainOptions, workspace: Workspace) -> TrainResult:
    """Train an agent, and return its folder and its digest.

    Example:
        >>> trained = zoo.train("ppo", "CartPole-v1", n_timesteps=50_000, seed=0)
        >>> zoo.evaluate(trained.agent).mean_reward
    """
    return train_run(workspace, options)
