"""Plays episodes. Training, `zoo eval` and `zoo enjoy` all score an agent here."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv

from zoo.engine.demonstrations.keeping import EpisodeKeeper
from zoo.engine.devices import generators_kept
from zoo.engine.envs.factory import SEED_LIMIT, open_envs
from zoo.engine.envs.registry import register
from zoo.engine.envs.time_limits import episode_cap
from zoo.engine.inference.agent import Agent
from zoo.engine.inference.loading import check_spaces
from zoo.engine.masks import check_env_masks, env_masks
from zoo.spec.families import samples_actions
from zoo.spec.run_spec import RunSpec


@dataclass(frozen=True)
class Episode:
    reward: float
    """As the env gave it: before any wrapper clips or scales it, and over all of Atari's lives."""
    length: int
    success: bool | None
    cut_at: int | None = None
    """The cap, if the episode had not ended by then."""


@contextmanager
def evaluation_envs(agent: Agent, spec: RunSpec) -> Iterator[VecEnv]:
    """New envs for `agent`. The caller's random number generators are restored afterwards."""
    space = agent.model.action_space  # DQN draws its random actions from it
    generator = space._np_random
    try:
        with generators_kept(), open_envs(spec) as venv:
            check_spaces(agent, venv)
            check_env_masks(spec, agent.model, venv)
            yield venv
    finally:
        space._np_random = generator


def play(
    agent: Agent,
    spec: RunSpec,
    *,
    episodes: int | None = None,
    steps: float = math.inf,
    deterministic: bool | None = None,
    on_episode: Callable[[Episode], None] | None = None,
    before_step: Callable[[VecEnv], None] | None = None,
    keeper: EpisodeKeeper | None = None,
) -> list[Episode]:
    """Play in the envs of `spec` until `episodes` have ended or each env has made `steps`.

    Episode i starts from the seed `spec.seed + i`, however many envs play at once. Without
    `steps`, an episode that the env does not end is cut at the spec's cap.
    """
    if deterministic is None:
        deterministic = not samples_actions(register(spec.env, spec.gym_packages))
    played: list[Episode] = []
    # A round resets the envs that are still in an episode.
    monitor = spec.monitor_kwargs | {"allow_early_resets": True}
    spec = msgspec.structs.replace(spec, monitor_kwargs=monitor)
    with evaluation_envs(agent, spec) as venv:
        made = itertools.count()
        cap = episode_cap(spec, venv) if steps == math.inf else math.inf
        while episodes is None or len(played) < episodes:
            wanted = spec.n_envs if episodes is None else min(spec.n_envs, episodes - len(played))
            ended: dict[int, Episode] = {}
            round_ = _steps(
                agent, venv, spec.seed + len(played), deterministic, before_step, cap, keeper
            )
            while len(ended) < wanted and next(made) < steps:
                ended = {i: episode for i, episode in next(round_).items() if i < wanted} | ended
            for _, episode in sorted(ended.items()):
                played.append(episode)
                if on_episode:
                    on_episode(episode)
            if len(ended) < wanted:
                break
    return played


def _steps(
    agent: Agent,
    venv: VecEnv,
    seed: int,
    deterministic: bool,
    before_step: Callable[[VecEnv], None] | None,
    cap: float,
    keeper: EpisodeKeeper | None,
) -> Iterator[dict[int, Episode]]:
    """Reset every env, then yield the episodes that end at each step."""
    set_random_seed(seed % SEED_LIMIT)
    agent.model.action_space.seed(seed)
    if not deterministic:
        agent.resample_noise(venv.num_envs)
    venv.seed(seed)
    observations, memory, starts = venv.reset(), None, np.ones(venv.num_envs, bool)
    if keeper:
        keeper.begin(seed, observations, venv.num_envs)
    for step in itertools.count(1):
        if before_step:
            before_step(venv)
        masks = env_masks(venv) if agent.takes_masks else None
        actions, memory = agent.act(observations, memory, starts, deterministic, masks)
        observations, _, starts, infos = result = venv.step(actions)
        ended = {
            index: _episode(info["episode"], info)
            for index, info in enumerate(infos)
            if starts[index] and "episode" in info
        }
        if step >= cap:
            pairs = enumerate(zip(venv.env_method("episode_so_far"), infos, strict=True))
            ended = {index: _episode(totals, info, step) for index, (totals, info) in pairs} | ended
        if keeper:
            keeper.add(actions, result, ended)
        yield ended


def _episode(totals: dict[str, Any], info: dict[str, Any], cut_at: int | None = None) -> Episode:
    success = None if info.get("is_success") is None else bool(info["is_success"])
    return Episode(float(totals["r"]), int(totals["l"]), success, cut_at)
