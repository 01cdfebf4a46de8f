"""What PPO and A2C share: an actor, a critic, and the loop that collects their rollouts."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.fast.base import FastAlgorithm
from zoo.engine.fast.distributions import Categorical, Gaussian, StateDependentGaussian
from zoo.engine.fast.features import choice_sizes, features
from zoo.engine.fast.kernels import losses
from zoo.engine.fast.network import Network
from zoo.engine.fast.noise import StateDependentNoise
from zoo.engine.fast.parameters import clipping_scale


class Rollout(NamedTuple):
    """Steps as rows, one env's after another's."""

    states: np.ndarray
    actions: np.ndarray
    values: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray

    def take(self, rows: np.ndarray) -> Rollout:
        return Rollout(*[column.take(rows, axis=0) for column in self])


class FastOnPolicy(FastAlgorithm, OnPolicyAlgorithm):
    _actor: Categorical | Gaussian | StateDependentGaussian

    def _build(self) -> None:
        policy, hidden = self.policy, self.policy.mlp_extractor
        log_std = getattr(policy, "log_std", None)
        network = Network(hidden.policy_net, policy.action_net, extra=log_std)
        if self.use_sde:
            self._noise = StateDependentNoise(policy.action_dist, network)
            self._actor = StateDependentGaussian(network, self._noise)
        elif isinstance(self.action_space, spaces.Box):
            self._actor = Gaussian(network)
        else:
            self._actor = Categorical(network, choice_sizes(self.action_space))
        self._critic = Network(hidden.value_net, policy.value_net)
        self._trained = [network.parameters, self._critic.parameters]
        self._optimizers = [self._optimizer(policy.optimizer, part) for part in self._trained]

    def _act(self, rows: np.ndarray, deterministic: bool) -> np.ndarray:
        self._actor.network.parameters.sync()
        return self._actor.mode(rows) if deterministic else self._actor.sample(rows)[0]

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
    ) -> bool:
        """Local variables have SB3's names and types, because callbacks read them."""
        for parameters in self._trained:
            parameters.sync()
        rollout_buffer.reset()
        if self.use_sde:
            self._noise.resample(env.num_envs)
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):
            if self._noise_is_due(n_steps):
                self._noise.resample(env.num_envs)
            states = features(self.observation_space, self._last_obs)
            flat_actions, log_prob = self._actor.sample(states)
            value = self._critic.forward(states).copy()
            actions = self._shaped(flat_actions)
            clipped_actions = self._into_bounds(actions)
            new_obs, rewards, dones, infos = env.step(clipped_actions)
            self.num_timesteps += env.num_envs

            obs_tensor = _as_tensors(self._last_obs)
            values, log_probs = torch.from_numpy(value), torch.from_numpy(log_prob)
            callback.update_locals(locals())
            if not callback.on_step():
                return False

            self._update_info_buffer(infos, dones)
            self._bootstrap_time_limits(rewards, dones, infos)
            self._store(rollout_buffer, flat_actions, rewards, value, log_prob)
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]

        n_steps = n_rollout_steps
        values = torch.from_numpy(self._values(new_obs))
        _estimate_advantages(rollout_buffer, values.numpy(), dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _values(self, observations: Any) -> np.ndarray:
        return self._critic.forward(features(self.observation_space, observations)).copy()

    def _bootstrap_time_limits(self, rewards: np.ndarray, dones: np.ndarray, infos: Any) -> None:
        """Add the value of the last state to the reward of a truncated episode."""
        for index in dones.nonzero()[0]:
            last = infos[index].get("terminal_observation")
            if last is not None and infos[index].get("TimeLimit.truncated", False):
                rewards[index] += self.gamma * self._values(last)[0, 0]

    def _store(
        self,
        buffer: RolloutBuffer,
        actions: np.ndarray,
        rewards: np.ndarray,
        values: np.ndarray,
        log_probs: np.ndarray,
    ) -> None:
        step = buffer.pos
        _put(buffer.observations, step, self._last_obs)
        buffer.actions[step] = actions
        buffer.rewards[step] = rewards
        buffer.episode_starts[step] = self._last_episode_starts
        buffer.values[step] = values[:, 0]
        buffer.log_probs[step] = log_probs
        buffer.pos += 1
        buffer.full = buffer.pos == buffer.buffer_size

    def _rollout(self) -> Rollout:
        buffer = self.rollout_buffer
        states = features(self.observation_space, buffer.observations)
        states = states.astype(np.float32, copy=False).reshape(*buffer.values.shape, -1)
        kind = np.int64 if isinstance(self._actor, Categorical) else np.float32
        numbers = buffer.values, buffer.log_probs, buffer.advantages, buffer.returns
        columns = states, buffer.actions.astype(kind, copy=False), *numbers
        return Rollout(*[part.swapaxes(0, 1).reshape(-1, *part.shape[2:]) for part in columns])

    def _fit_critic(self, batch: Rollout, clip_range: float | None = None) -> float:
        """The value loss. Its gradient, weighted by `vf_coef`, is left in the critic."""
        values, d_values = self._critic.forward(batch.states), self._critic.d_outputs
        if clip_range is not None:
            change = values - batch.values[:, None]
            values = batch.values[:, None] + change.clip(-clip_range, clip_range)
        loss = losses.squared_error(values, batch.returns, float(self.vf_coef), d_values)
        if clip_range is not None:
            d_values *= abs(change) <= clip_range
        self._critic.backward()
        return loss

    def _step(self) -> None:
        squared_norm = sum(part.squared_gradient_norm() for part in self._trained)
        scale = clipping_scale(squared_norm, self.max_grad_norm)
        for optimizer in self._optimizers:
            optimizer.step(scale)

    def _record(self, **metrics: float) -> None:
        values, returns = self.rollout_buffer.values, self.rollout_buffer.returns
        metrics["explained_variance"] = explained_variance(values.ravel(), returns.ravel())
        if hasattr(self.policy, "log_std"):
            metrics["std"] = float(np.exp(self.policy.log_std.detach().numpy()).mean())
        super()._record(**metrics)


def _as_tensors(observations: Any) -> Any:
    if isinstance(observations, dict):
        return {key: torch.from_numpy(part) for key, part in observations.items()}
    return torch.from_numpy(observations)


def _put(stored: Any, step: int, observations: Any) -> None:
    if isinstance(stored, dict):
        for key, part in stored.items():
            _put(part, step, observations[key])
    else:
        stored[step] = observations.reshape(stored.shape[1:])


def _estimate_advantages(buffer: RolloutBuffer, last_values: np.ndarray, dones: np.ndarray) -> None:
    losses.advantages_and_returns(
        buffer.rewards,
        np.concatenate([buffer.values, last_values.T]),
        np.concatenate([buffer.episode_starts, dones[None]], dtype=np.float32),
        float(buffer.gamma),
        float(buffer.gae_lambda),
        buffer.advantages,
        buffer.returns,
    )
