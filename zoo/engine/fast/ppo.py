"""Proximal policy optimisation (Schulman et al., 2017)."""

from __future__ import annotations

from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3 import PPO

from zoo.engine.fast.kernels import losses
from zoo.engine.fast.on_policy import FastOnPolicy, Rollout
from zoo.engine.fast.threads import in_parallel


class _Losses(NamedTuple):
    surrogate: float
    kl: float
    clip_fraction: float
    entropy: float
    value: float


class FastPPO(FastOnPolicy, PPO):
    clip_range: Any
    clip_range_vf: Any

    def train(self) -> None:
        self._begin_training(self.policy.optimizer)
        clip_ranges = {"clip_range": float(self.clip_range(self._current_progress_remaining))}
        if self.clip_range_vf is not None:
            clip_ranges["clip_range_vf"] = float(
                self.clip_range_vf(self._current_progress_remaining)
            )
        rollout = self._rollout()
        history: list[_Losses] = []
        for _ in range(self.n_epochs):
            epoch = self._epoch(rollout, **clip_ranges)
            history += epoch
            self._n_updates += 1
            if self._exceeds_target_kl(epoch[-1]):
                break

        mean, last = _Losses(*map(fmean, zip(*history, strict=True))), history[-1]
        self._record(
            entropy_loss=-mean.entropy,
            policy_gradient_loss=mean.surrogate,
            value_loss=mean.value,
            approx_kl=fmean(step.kl for step in epoch),
            clip_fraction=mean.clip_fraction,
            loss=last.surrogate - self.ent_coef * last.entropy + self.vf_coef * last.value,
            **clip_ranges,
        )

    def _epoch(
        self, rollout: Rollout, clip_range: float, clip_range_vf: float | None = None
    ) -> list[_Losses]:
        order = np.random.permutation(len(rollout.states))
        epoch = []
        for start in range(0, len(order), self.batch_size):
            batch = rollout.take(order[start : start + self.batch_size])
            actor_losses, value_loss = in_parallel(
                self._critic.work(len(batch.states)),
                partial(self._fit_actor, batch, clip_range),
                partial(self._fit_critic, batch, clip_range_vf),
            )
            epoch.append(_Losses._make((*actor_losses, value_loss)))
            if self._exceeds_target_kl(epoch[-1]):
                break
            self._step()
        return epoch

    def _fit_actor(self, batch: Rollout, clip_range: float) -> tuple[float, float, float, float]:
        if self.normalize_advantage and len(batch.advantages) > 1:
            losses.standardize(batch.advantages)
        log_prob, entropy = self._actor.evaluate(batch.states, batch.actions)
        d_log_prob = np.empty_like(log_prob)
        surrogate, kl, clip_fraction = losses.clipped_surrogate(
            log_prob, batch.log_probs, batch.advantages, clip_range, d_log_prob
        )
        self._actor.backward(d_log_prob, d_entropy=-float(self.ent_coef))
        return surrogate, kl, clip_fraction, entropy

    def _exceeds_target_kl(self, step: _Losses) -> bool:
        return self.target_kl is not None and step.kl > 1.5 * self.target_kl
