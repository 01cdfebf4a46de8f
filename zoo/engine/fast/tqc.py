"""Truncated quantile critics (Kuznetsov et al., 2020)."""

from __future__ import annotations

import numpy as np
from sb3_contrib import TQC

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.replay import Batch
from zoo.engine.fast.sac import SoftActorCritic


class FastTQC(SoftActorCritic, TQC):
    def _fit_critics(self, batch: Batch, next_values: list[np.ndarray], bonus: np.ndarray) -> float:
        """Pool the target critics' quantiles, drop the highest, and regress on the others."""
        pooled = np.sort(np.concatenate(next_values, axis=1))
        n_kept = pooled.shape[1] - self.top_quantiles_to_drop_per_net * len(next_values)
        kept = np.ascontiguousarray(pooled[:, :n_kept].T)
        targets = batch.rewards + batch.discounts * (kept + bonus)
        n_pairs = targets.size * pooled.shape[1]

        def loss(quantiles: np.ndarray, d_quantiles: np.ndarray) -> float:
            if not n_pairs:  # all are dropped. SB3 logs NaN, and its gradients are zero too
                d_quantiles.fill(0)
                return 0.0
            columns = np.ascontiguousarray(quantiles.T)
            sums, d_columns = np.zeros(len(quantiles), np.float32), np.zeros_like(columns)
            losses.quantile_huber(columns, targets, sums, d_columns)
            d_quantiles[...] = d_columns.T / n_pairs
            return float(sums.sum()) / n_pairs

        return self._critics.fit(batch, loss)

    def _actor_objective(self, values: list[np.ndarray]) -> float:
        """The actor sees all quantiles of all critics."""
        count = len(values) * values[0].size
        for critic in self._critics.networks:
            critic.d_outputs.fill(-1 / count)
        return sum(float(quantiles.sum()) for quantiles in values) / count
