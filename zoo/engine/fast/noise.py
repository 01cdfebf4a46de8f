"""Exploration noise, drawn from torch's generator in the order in which SB3 draws it."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from zoo.engine.fast.kernels.products import matmul
from zoo.engine.fast.network import Network


def standard_normal(*shape: int) -> np.ndarray:
    return torch.randn(shape, dtype=torch.float32).numpy()


def log_std_of(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """The values and the gradient of the `extra` parameter of a policy's network."""
    parameters = network.parameters
    return parameters.split(parameters.values)[-1], parameters.split(parameters.gradients)[-1]


class StateDependentNoise:
    """gSDE (Raffin et al., 2021): noise = latent @ W, with W ~ N(0, std^2) resampled periodically.

    W is kept in SB3's distribution, so that the stock policy explores with the same noise.
    """

    def __init__(self, distribution: Any, network: Network) -> None:
        self._distribution = distribution
        self._parameters = network.parameters
        self._log_std, self._d_log_std = log_std_of(network)

    def std(self) -> np.ndarray:
        if not self._distribution.use_expln:
            return np.exp(self._log_std)
        above = np.log1p(np.maximum(self._log_std, 0) + self._distribution.epsilon) + 1
        return np.where(self._log_std > 0, above, np.exp(np.minimum(self._log_std, 0)))

    def resample(self, n_envs: int = 1) -> None:
        self._parameters.sync()
        std = self.std()
        self._unit_weights = standard_normal(*std.shape)
        for_each_env = standard_normal(n_envs, *std.shape)
        self._distribution.exploration_mat = torch.from_numpy(self._unit_weights * std)
        self._distribution.exploration_matrices = torch.from_numpy(for_each_env * std)

    def sample(self, latent: np.ndarray) -> np.ndarray:
        for_each_env = self._distribution.exploration_matrices
        if 1 < len(latent) == len(for_each_env):
            return (latent[:, :, None] * for_each_env.detach().numpy()).sum(axis=1)
        return matmul(latent, self._weights())

    def variance(self, latent: np.ndarray) -> np.ndarray:
        return matmul(np.square(latent), np.square(self.std())) + self._distribution.epsilon

    def backward(
        self, latent: np.ndarray, d_variance: np.ndarray, d_sample: np.ndarray | None = None
    ) -> None:
        """Write the gradient of log_std. `d_sample` needs a `resample` since the last update."""
        std = self.std()
        d_std = 2 * std * matmul(d_variance.T, np.square(latent)).T
        if d_sample is not None:
            d_std += self._unit_weights * matmul(d_sample.T, latent).T
        slope = std
        if self._distribution.use_expln:
            above = 1 / (np.maximum(self._log_std, 0) + self._distribution.epsilon + 1)
            slope = np.where(self._log_std > 0, above, std)
        self._d_log_std[...] = d_std * slope

    def d_latent(
        self, latent: np.ndarray, d_variance: np.ndarray, d_sample: np.ndarray
    ) -> np.ndarray:
        gradient = matmul(2 * d_variance, np.square(self.std()).T)
        gradient *= latent
        gradient += matmul(d_sample, self._weights().T)
        return gradient

    def _weights(self) -> np.ndarray:
        return self._distribution.exploration_mat.detach().numpy()
