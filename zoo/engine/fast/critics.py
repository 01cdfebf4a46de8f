"""The Q-networks of SAC, TQC, TD3 and DDPG."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from zoo.engine.fast.network import Network
from zoo.engine.fast.parameters import Optimizer
from zoo.engine.fast.replay import Batch
from zoo.engine.fast.threads import in_parallel

# Returns the loss of a critic's outputs, and writes its gradient into the second array.
CriticLoss = Callable[[np.ndarray, np.ndarray], float]


class Critics:
    """Q-networks with their targets. They are independent, so they can run in parallel."""

    def __init__(
        self, networks: list[Network], targets: list[Network], optimizers: list[Optimizer]
    ) -> None:
        self.networks = networks
        self._targets = targets
        self._optimizers = optimizers

    def values(self, states: np.ndarray, actions: np.ndarray) -> list[np.ndarray]:
        calls = [partial(network.forward, states, actions) for network in self.networks]
        return self._in_parallel(len(states), calls)

    def target_values(self, states: np.ndarray, actions: np.ndarray) -> list[np.ndarray]:
        calls = [partial(target.forward, states, actions) for target in self._targets]
        return self._in_parallel(len(states), calls)

    def fit(self, batch: Batch, loss: CriticLoss) -> float:
        """Step each critic on its loss, and return the sum of the losses."""

        def fit_one(network: Network, optimizer: Optimizer) -> float:
            value = loss(network.forward(batch.states, batch.actions), network.d_outputs)
            network.backward()
            optimizer.step()
            return value

        pairs = zip(self.networks, self._optimizers, strict=True)
        return sum(
            self._in_parallel(len(batch.states), [partial(fit_one, *pair) for pair in pairs])
        )

    def d_actions(self, actions: np.ndarray) -> np.ndarray:
        """Backpropagate each critic's `d_outputs` to the actions that `values` was last given."""
        calls = [partial(net.backward_to_actions, actions.shape[1]) for net in self.networks]
        return reduce(np.add, self._in_parallel(len(actions), calls))

    def update_targets(self, tau: float) -> None:
        for target, network in zip(self._targets, self.networks, strict=True):
            target.parameters.polyak_update(network.parameters, tau)

    def _in_parallel(self, rows: int, calls: list[Any]) -> list[Any]:
        return in_parallel(self.networks[0].work(rows), *calls)
