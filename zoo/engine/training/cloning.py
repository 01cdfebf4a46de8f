"""Behaviour cloning (Pomerleau, 1991), and a replay buffer that starts with the demonstrations."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.utils import obs_as_tensor
from torch.nn import functional

from zoo.engine.compat.sb3 import greedy_action
from zoo.engine.demonstrations.episodes import Episodes, each_part, joined, rows
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.preprocessing import Preprocessing
from zoo.engine.models import build_model
from zoo.engine.resume.buffers import close_open_episodes
from zoo.engine.spaces import layout
from zoo.errors import BadInput
from zoo.spec.own_algorithms import find_algorithm

# Stored specs rely on these.
_BATCH_SIZE = 64
_LEARNING_RATE = 1e-3
_WITH_TARGETS = ("q_net", "quantile_net", "actor", "critic")

log = logging.getLogger("zoo")


def check_can_clone(agent: Agent, episodes: Episodes) -> None:
    spec, model = agent.spec, agent.model
    record = find_algorithm(spec.algo)
    knows_choices = any(hasattr(model.policy, n) for n in ("get_distribution", *_WITH_TARGETS[:2]))
    is_continuous = isinstance(model.action_space, spaces.Box)
    if record.recurrent or record.gradient_free or not (is_continuous or knows_choices):
        raise BadInput(f"--pretrain cannot clone into the policy of {spec.algo}. Try ppo or sac.")
    if getattr(vars(model).get("replay_buffer"), "copy_info_dict", False):
        raise BadInput("Demonstrations have no infos. Turn copy_info_dict off, or omit --pretrain.")
    wanted = (agent.observation_space, agent.action_space)
    for role, saved, own in zip(("observation", "action"), episodes.spaces, wanted, strict=True):
        if layout(saved) != layout(own):
            raise BadInput(
                f"The dataset's {role} space is {layout(saved)}, and that of {spec.env} is "
                f"{layout(own)}. Record it with this run's env and wrappers."
            )
        if saved != own:
            log.warning("The dataset's %s space is %s, and the env's is %s.", role, saved, own)


def pretrain(agent: Agent, episodes: Episodes) -> None:
    model, spec, preprocessing = agent.model, agent.spec, agent.preprocessing
    normalizer = preprocessing.normalizer
    if normalizer and normalizer.norm_obs and normalizer.training:
        # Else the policy would be cloned on inputs of another scale than it then gets.
        for observed in _processed(preprocessing.before_normalising(), episodes):
            each_part(lambda moments, part: moments.update(part), normalizer.obs_rms, observed)
    actions = episodes.arrays["actions"]
    if isinstance(space := model.action_space, spaces.Box):
        actions = actions.clip(space.low, space.high)
    if isinstance(buffer := vars(model).get("replay_buffer"), ReplayBuffer):
        is_scaled = isinstance(space, spaces.Box)
        _fill(buffer, agent, episodes, model.policy.scale_action(actions) if is_scaled else actions)
    policy = model.policy
    if spec.engine == "fast":  # its policy lacks the portable layers that gradients need
        assert model.env is not None
        policy = build_model(msgspec.structs.replace(spec, engine="sb3"), model.env).policy
        policy.load_state_dict(model.policy.state_dict())
    inputs = joined([rows(each, slice(-1)) for each in _processed(preprocessing, episodes)])
    loss = _fit(policy, inputs, actions, spec.pretrain_steps or 0, spec.seed)
    for name in _WITH_TARGETS:
        if target := getattr(policy, f"{name}_target", None):
            target.load_state_dict(getattr(policy, name).state_dict())
    model.policy.load_state_dict(policy.state_dict())
    log.info("Cloned %s steps of demonstrations, to a loss of %.3g.", f"{len(actions):,}", loss)


def _processed(preprocessing: Preprocessing, episodes: Episodes) -> Iterator[Any]:
    """Each episode's observations, a step at a time because frames may be stacked."""
    for episode in episodes:
        outputs: list[Any] = []
        stacks: tuple[Any, ...] = ()
        for step in range(len(episode["rewards"]) + 1):
            observation = rows(episode["observations"], [step])
            output, stacks = preprocessing(observation, stacks, np.array([step == 0]))
            outputs.append(output)
        yield joined(outputs)


def _fit(policy: Any, inputs: Any, actions: np.ndarray, steps: int, seed: int) -> float:
    if isinstance(policy.action_space, spaces.Box) and policy.squash_output:
        actions = policy.scale_action(actions)
    generator, last = np.random.default_rng(seed), float("nan")
    optimizer = torch.optim.Adam(policy.parameters(), _LEARNING_RATE)
    policy.set_training_mode(False)
    for _ in range(steps):
        picks = generator.integers(len(actions), size=_BATCH_SIZE)
        targets = torch.as_tensor(actions[picks], dtype=torch.float32, device=policy.device)
        loss = _loss(policy, obs_as_tensor(rows(inputs, picks), policy.device), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        last = loss.item()
    return last


def _loss(policy: Any, inputs: Any, actions: torch.Tensor) -> torch.Tensor:
    if isinstance(policy.action_space, spaces.Box):  # the noise keeps its size, for exploration
        return functional.mse_loss(greedy_action(policy, inputs), actions.flatten(1))
    if hasattr(policy, "get_distribution"):
        return -policy.get_distribution(inputs).log_prob(actions).mean()
    has_quantiles = hasattr(policy, "quantile_net")
    values = policy.quantile_net(inputs).mean(1) if has_quantiles else policy.q_net(inputs)
    return functional.cross_entropy(values, actions.long())


def _fill(buffer: ReplayBuffer, agent: Agent, episodes: Episodes, actions: np.ndarray) -> None:
    """Each env of the buffer gets an equal stretch of the steps, in their order."""
    observed = list(_processed(agent.preprocessing.before_normalising(), episodes))
    before, after = (joined([rows(e, cut) for e in observed]) for cut in (np.s_[:-1], np.s_[1:]))
    arrays, stretch = episodes.arrays, len(actions) // buffer.n_envs
    ends = arrays["terminations"].copy()
    ends[arrays["lengths"].cumsum() - 1] = True
    if stretch > buffer.buffer_size:
        log.warning("The replay buffer holds only a part of the dataset. Raise buffer_size.")
    for step in range(stretch):
        picks = np.arange(buffer.n_envs) * stretch + step
        cuts = ends[picks] & ~arrays["terminations"][picks]
        buffer.add(
            rows(before, picks),
            rows(after, picks),
            actions[picks],
            arrays["rewards"][picks],
            ends[picks],
            [{"TimeLimit.truncated": cut} for cut in cuts],
        )
    close_open_episodes(buffer)
