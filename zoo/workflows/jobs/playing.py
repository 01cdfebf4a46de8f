"""The jobs that run an env without training: scoring or showing an agent, and trying an env."""

from __future__ import annotations

import dataclasses
import itertools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent.gate import GateOptions, check_agent
from zoo.agent.progress import Progress
from zoo.engine.fast.startup import import_libraries
from zoo.spec.evaluation import for_evaluation
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import Numerics
from zoo.workflows.jobs.events import Advanced, Emit

_STEPS_BETWEEN_REPORTS = 50

log = logging.getLogger("zoo")


class PlayOrder(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    gate: GateOptions
    numerics: Numerics
    device: str
    threads: int | None = None
    seed: int = 0
    episodes: int | None = None
    steps: int | None = None
    n_envs: int = 1
    deterministic: bool | None = None
    env: str | None = None
    env_kwargs: dict[str, Any] = {}
    gym_packages: tuple[str, ...] = ()
    window: bool = False


def play(order: PlayOrder, emit: Emit) -> dict[str, Any]:
    return play_watched(order, emit, "human" if order.window else None)


def play_watched(
    order: PlayOrder,
    emit: Emit,
    render_mode: str | None,
    look: Callable[[Any], None] = lambda venv: None,
) -> dict[str, Any]:
    """`look` gets the envs before each step."""
    checked = check_agent(Path(order.agent), order.gate)
    import_libraries()

    from zoo.engine.devices import repeatable_arithmetic
    from zoo.engine.inference import evaluate
    from zoo.engine.inference.loading import load_agent

    saved = checked.manifest.spec
    spec = for_evaluation(
        saved,
        env_kwargs=order.env_kwargs | ({"render_mode": render_mode} if render_mode else {}),
        env=runnable_env(order.env or saved.env),
        gym_packages=(*saved.gym_packages, *order.gym_packages),
        seed=order.seed,
        n_envs=order.n_envs,
    )
    rewards: list[float] = []
    end_times: list[float] = []
    steps_made, started = itertools.count(1), time.time()

    def before_step(venv: Any) -> None:
        look(venv)
        made = next(steps_made)
        if order.steps and not order.episodes and made % _STEPS_BETWEEN_REPORTS == 0:
            emit(Advanced(Progress(made, order.steps)))

    def on_episode(episode: evaluate.Episode) -> None:
        rewards.append(episode.reward)
        end_times.append(time.time())
        if order.episodes:
            mean = sum(rewards) / len(rewards)
            emit(Advanced(Progress(len(rewards), order.episodes, mean, "episodes")))
        else:
            log.info(
                "Episode %s: reward %.2f in %s steps", len(rewards), episode.reward, episode.length
            )

    with repeatable_arithmetic(order.numerics, order.threads or saved.threads, order.device):
        episodes = evaluate.play(
            # On the engine that trained it, an agent gets the very scores that its run logged.
            load_agent(checked, order.device, "auto" if saved.engine == "fast" else "sb3"),
            spec,
            episodes=order.episodes,
            steps=order.steps or math.inf,
            deterministic=order.deterministic,
            on_episode=on_episode,
            before_step=before_step,
        )
    return {
        "env": spec.env,
        "episodes": [dataclasses.asdict(episode) for episode in episodes],
        "started": started,
        "end_times": end_times,
    }


def check_env(order: TrainRequest, emit: Emit) -> dict[str, Any]:
    from zoo.engine.envs import factory
    from zoo.engine.envs.registry import register
    from zoo.engine.resume import env_check

    spec, _ = resolve(order, register(runnable_env(order.env), order.gym_packages))
    return {
        "env": spec.env,
        **dataclasses.asdict(env_check.check_env(lambda: factory.make_env(spec))),
    }
