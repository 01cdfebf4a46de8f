"""The action distributions of PPO and A2C, each over its policy network.

`sample` gives actions and their log-probabilities. `evaluate` gives the log-probabilities of given
actions and the mean entropy, and `backward` backpropagates the gradients of those two.
"""

from __future__ import annotations

import itertools
import math

import numpy as np
import torch

from zoo.engine.fast.kernels import categorical
from zoo.engine.fast.network import Network
from zoo.engine.fast.noise import StateDependentNoise, log_std_of, standard_normal

LOG_2PI = math.log(2 * math.pi)


class Categorical:
    """One softmax for each component of a Discrete or MultiDiscrete action."""

    def __init__(self, network: Network, sizes: np.ndarray) -> None:
        self.network = network
        self._edges = np.concatenate([[0], sizes.cumsum()])
        self._choices = [slice(*pair) for pair in itertools.pairwise(self._edges.tolist())]

    def mode(self, rows: np.ndarray) -> np.ndarray:
        logits = self.network.forward(rows)
        actions = np.empty((len(rows), len(self._choices)), np.int64)
        for index, choice in enumerate(self._choices):
            actions[:, index] = logits[:, choice].argmax(axis=1)
        return actions

    def sample(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._softmax(rows)
        actions = np.empty((len(rows), len(self._choices)), np.int64)
        for index, choice in enumerate(self._choices):
            # Of exponential samples with rates p, the smallest is number i with probability p[i].
            p = self._p[:, choice]
            samples = torch.empty(p.shape, dtype=torch.float32).exponential_().numpy()
            actions[:, index] = (p / samples).argmax(axis=1)
        return actions, self._score(actions)[0]

    def evaluate(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, float]:
        self._softmax(rows)
        return self._score(actions)

    def backward(self, d_log_prob: np.ndarray, d_entropy: float) -> None:
        scored = self._p, self._log_p, self._edges, self._actions
        categorical.gradient(*scored, d_log_prob, d_entropy, self.network.d_outputs)
        self.network.backward()

    def _softmax(self, rows: np.ndarray) -> None:
        logits = self.network.forward(rows)
        self._p, self._log_p = np.empty_like(logits), np.empty_like(logits)
        categorical.softmax(logits, self._edges, self._p, self._log_p)

    def _score(self, actions: np.ndarray) -> tuple[np.ndarray, float]:
        self._actions = actions
        log_prob = np.empty(len(actions), np.float32)
        return log_prob, categorical.score(self._p, self._log_p, self._edges, actions, log_prob)


class Gaussian:
    """Independent normal actions, with one learned standard deviation for each."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._log_std, self._d_log_std = log_std_of(network)

    def mode(self, rows: np.ndarray) -> np.ndarray:
        return self.network.forward(rows).copy()

    def sample(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.network.forward(rows)
        noise = standard_normal(*mean.shape)
        return mean + noise * np.exp(self._log_std), self._log_prob(np.square(noise))

    def evaluate(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, float]:
        self._std = np.exp(self._log_std)
        self._z = (actions - self.network.forward(rows)) / self._std
        self._z_squared = np.square(self._z)
        entropy = sum(self._log_std.tolist()) + 0.5 * (1 + LOG_2PI) * len(self._std)
        return self._log_prob(self._z_squared), entropy

    def backward(self, d_log_prob: np.ndarray, d_entropy: float) -> None:
        d_log_prob = d_log_prob[:, None]
        np.multiply(d_log_prob, self._z / self._std, out=self.network.d_outputs)
        self._d_log_std[...] = (d_log_prob * (self._z_squared - 1)).sum(axis=0) + d_entropy
        self.network.backward()

    def _log_prob(self, z_squared: np.ndarray) -> np.ndarray:
        normalizer = sum(self._log_std.tolist()) + 0.5 * LOG_2PI * len(self._log_std)
        return -0.5 * z_squared.sum(axis=1) - normalizer


class StateDependentGaussian:
    """Normal actions under gSDE. As in SB3, the variance does not train the hidden layers."""

    def __init__(self, network: Network, noise: StateDependentNoise) -> None:
        self.network = network
        self.noise = noise

    def mode(self, rows: np.ndarray) -> np.ndarray:
        return self.network.forward(rows).copy()

    def sample(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.network.forward(rows)
        error = self.noise.sample(self.network.latent)
        return mean + error, self._log_prob(error)

    def evaluate(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, float]:
        log_prob = self._log_prob(actions - self.network.forward(rows))
        return log_prob, 0.5 * float((self._log_variance + (1 + LOG_2PI)).sum()) / len(rows)

    def backward(self, d_log_prob: np.ndarray, d_entropy: float) -> None:
        d_log_prob = d_log_prob[:, None]
        self.network.d_outputs[...] = d_log_prob * self._error / self._variance
        d_log_variance = 0.5 * (d_log_prob * (self._z_squared - 1) + d_entropy / len(d_log_prob))
        self.noise.backward(self.network.latent, d_log_variance / self._variance)
        self.network.backward()

    def _log_prob(self, error: np.ndarray) -> np.ndarray:
        self._error, self._variance = error, self.noise.variance(self.network.latent)
        self._z_squared = np.square(error) / self._variance
        self._log_variance = np.log(self._variance)
        return -0.5 * (self._z_squared + self._log_variance + LOG_2PI).sum(axis=1)
