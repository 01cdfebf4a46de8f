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

from zoo.agent import versions
from zoo.agent.gate import GateOptions, check_agent
from zoo.agent.identity.compare import Identity
from zoo.agent.identity.packages import computing
from zoo.agent.progress import Progress
from zoo.engine.fast.startup import import_libraries
from zoo.jobs.handlers.own_code import playing_code
from zoo.jobs.messages import Advanced, Emit
from zoo.spec.evaluation import for_evaluation
from zoo.spec.resolve import TrainRequest, resolve, runnable_env
from zoo.spec.run_spec import Numerics, RunSpec

_STEPS_BETWEEN_REPORTS = 50

log = logging.getLogger("zoo")


class PlayJob(msgspec.Struct, frozen=True, kw_only=True):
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
    stored_code: str | None = None
    save_episodes: str | None = None
    """A file for the episodes, as plain arrays."""
    unmasked: RunSpec | None = None
    """The spec with the values that the manifest has masked, where the run folder has them."""


class Episode(msgspec.Struct, frozen=True):
    reward: float | None
    """JSON turns NaN and infinity into None."""
    length: int
    success: bool | None
    capped: bool = False


class Played(msgspec.Struct, frozen=True):
    env: str
    episodes: list[Episode]
    started: float
    end_times: list[float]
    read: Identity | None = None
    """The user's files and packages that the episodes used. Release 1's images do not say."""

    @property
    def rewards(self) -> list[float]:
        return [math.nan if each.reward is None else each.reward for each in self.episodes]


def play(job: PlayJob, emit: Emit) -> Played:
    with playing_code(Path(job.agent), job.stored_code) as observer:
        played = play_rendered(job, emit, "human" if job.window else None)
    packages = computing(versions.installed_versions(observer.distributions))
    return msgspec.structs.replace(played, read=Identity(files=observer.files, packages=packages))


def play_rendered(
    job: PlayJob,
    emit: Emit,
    render_mode: str | None,
    observe: Callable[[Any], None] = lambda venv: None,
) -> Played:
    """`observe` gets the envs before each step."""
    checked = check_agent(Path(job.agent), job.gate)
    import_libraries()

    from zoo.engine.demonstrations.episodes import Episodes
    from zoo.engine.demonstrations.keeping import EpisodeKeeper
    from zoo.engine.devices import repeatable_arithmetic
    from zoo.engine.envs.factory import warn_of_repeats
    from zoo.engine.envs.space_check import illegal_actions_notice
    from zoo.engine.envs.time_limits import cap_notice
    from zoo.engine.inference import evaluate
    from zoo.engine.inference.loading import load_agent

    saved = job.unmasked or checked.manifest.spec
    spec = for_evaluation(
        saved,
        env_kwargs=job.env_kwargs | ({"render_mode": render_mode} if render_mode else {}),
        env=runnable_env(job.env or saved.env),
        gym_packages=(*saved.gym_packages, *job.gym_packages),
        seed=job.seed,
        n_envs=job.n_envs,
    )
    rewards: list[float] = []
    end_times: list[float] = []
    caps: list[int] = []
    keeper = EpisodeKeeper() if job.save_episodes else None
    steps_made, started = itertools.count(1), time.time()

    def before_step(venv: Any) -> None:
        observe(venv)
        made = next(steps_made)
        if job.steps and not job.episodes and made % _STEPS_BETWEEN_REPORTS == 0:
            emit(Advanced(Progress(made, job.steps)))

    def on_episode(episode: evaluate.Episode) -> None:
        if episode.cut_at and not caps:
            log.warning("%s", cap_notice(spec.env, episode.cut_at))
            caps.append(episode.cut_at)
        rewards.append(episode.reward)
        end_times.append(time.time())
        if job.episodes:
            mean = sum(rewards) / len(rewards)
            emit(Advanced(Progress(len(rewards), job.episodes, mean, "episodes")))
        else:
            log.info(
                "Episode %s: reward %.2f in %s steps", len(rewards), episode.reward, episode.length
            )

    with repeatable_arithmetic(job.numerics, job.threads or saved.threads, job.device):
        # On the engine that trained it, an agent gets the very scores that its run logged.
        agent = load_agent(checked, job.device, "auto" if saved.engine == "fast" else "sb3")
        if notice := illegal_actions_notice(agent.action_space):
            log.warning("%s", notice)
        warn_of_repeats(spec)
        episodes = evaluate.play(
            agent,
            spec,
            episodes=job.episodes,
            steps=job.steps or math.inf,
            deterministic=job.deterministic,
            on_episode=on_episode,
            before_step=before_step,
            keeper=keeper,
        )
    if keeper and job.save_episodes:
        kept = keeper.episodes(range(job.seed, job.seed + len(episodes)))
        Episodes.of(kept, agent.observation_space, agent.action_space).write(
            Path(job.save_episodes)
        )
    results = [Episode(it.reward, it.length, it.success, bool(it.cut_at)) for it in episodes]
    return Played(spec.env, results, started, end_times)


def check_env(job: TrainRequest, emit: Emit) -> dict[str, Any]:
    from zoo.engine.envs import factory
    from zoo.engine.envs.registry import register, with_implied_packages
    from zoo.engine.resume import env_check

    job = with_implied_packages(job)
    spec, _ = resolve(job, register(runnable_env(job.env), job.gym_packages))
    return {
        "env": spec.env,
        **dataclasses.asdict(env_check.check_env(lambda: factory.make_env(spec))),
    }
