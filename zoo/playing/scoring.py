"""Plays an opened agent's episodes, and sums them up as a score."""

from __future__ import annotations

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent import atomic
from zoo.agent.bundle import is_from_bundle
from zoo.agent.folders import make_folder
from zoo.agent.gate import check_spec
from zoo.agent.refs import OpenedAgent, stored_code
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.jobs.handlers import playing
from zoo.jobs.launcher import Launcher, files_read_by
from zoo.jobs.placement import place_run, restore_image
from zoo.runtime.numerics import choose_numerics
from zoo.spec.options.declaration import Ref
from zoo.spec.options.loading import PlayOptions
from zoo.spec.plain import to_plain
from zoo.spec.resolve import MAX_THREADS, within
from zoo.spec.workspace import Workspace


class Score(msgspec.Struct, frozen=True, kw_only=True):
    mean_reward: float | None
    """None only if `enjoy` saw no episode end."""
    std_reward: float | None
    episodes: int
    success_rate: float | None
    """None for an env that does not report success."""
    rewards: list[float]
    lengths: list[int]
    seed: int
    env: str
    agent: Path
    digest: str
    capped_episodes: int = 0
    """How many were cut, because the env has no time limit and did not end them."""
    video: Path | None = None
    """The video that `enjoy` wrote because there was no display."""


@dataclass(frozen=True)
class Playback:
    agent: OpenedAgent
    launcher: Launcher
    job: playing.PlayJob

    def play(self, monitor: Path | None = None) -> Score:
        return self.score(self.launcher.run(playing.play, self.job), monitor)

    def score(
        self, played: playing.Played, monitor: Path | None = None, video: Path | None = None
    ) -> Score:
        rewards, successes = played.rewards, [episode.success for episode in played.episodes]
        reports_success = any(success is not None for success in successes)
        if monitor:
            _write_monitor(monitor, played, reports_success)
        return Score(
            mean_reward=statistics.fmean(rewards) if rewards else None,
            std_reward=statistics.pstdev(rewards) if rewards else None,
            episodes=len(rewards),
            success_rate=statistics.fmean(map(bool, successes)) if reports_success else None,
            rewards=rewards,
            lengths=[episode.length for episode in played.episodes],
            seed=self.job.seed,
            env=played.env,
            agent=self.agent.folder,
            digest=self.agent.manifest.digest,
            capped_episodes=sum(episode.capped for episode in played.episodes),
            video=video,
        )


def playback(
    workspace: Workspace,
    agent: OpenedAgent,
    options: PlayOptions,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    window: bool = False,
) -> Playback:
    spec, made_in = agent.manifest.spec, agent.manifest.runtime
    placement = place_run(workspace, agent.manifest, agent.run, options.device, options)
    if options.image and options.image == made_in.image:
        restore_image(workspace, made_in, agent.run, options.trust)
    # The numerics that it was trained with give the scores that its run logged.
    numerics = choose_numerics(None if spec.numerics == "portable" else "native", placement.device)
    threads = max(options.num_threads or 0, 0)
    job = playing.PlayJob(
        agent=str(agent.folder),
        gate=options.gate_for(spec),
        numerics=numerics,
        device=placement.device,
        threads=within(threads, "--num-threads", 1, MAX_THREADS) if threads else None,
        seed=options.seed,
        episodes=episodes,
        steps=steps,
        n_envs=options.n_envs,
        deterministic=options.deterministic,
        env=options.env,
        env_kwargs=to_plain(options.env_kwargs or {}, ("env_kwargs",)),
        gym_packages=tuple(options.gym_packages),
        window=window,
        stored_code=(stored := stored_code(agent.run, made_in, options)),
        unmasked=(unmasked := agent.unmasked_spec())
        and check_spec(agent.folder, unmasked, options),
    )
    inputs = [agent.folder, *files_read_by(spec, workspace, made_in, stored)]
    # The runs of a bundle play one after another, and each may have its own version of a module.
    isolated = bool(stored) and is_from_bundle(workspace, agent.folder)
    launcher = Launcher(workspace, placement, numerics, inputs, (), options.progress, isolated)
    return Playback(agent, launcher, job)


def monitor_file(folder: Ref | None) -> Path | None:
    if folder is None:
        return None
    run = RunFolder(make_folder(folder, "--reward-log"))
    if run.exists() or run.evaluations.exists() or any(run.path.glob("*/config.yml")):
        raise BadInput(
            f"--reward-log would replace the training log in {folder}. Name a new folder."
        )
    return run.path / "0.monitor.csv"


def _write_monitor(path: Path, played: playing.Played, with_success: bool) -> None:
    header = json.dumps({"t_start": played.started, "env_id": played.env})
    lines = [f"#{header}", "r,l,t" + ",is_success" * with_success]
    for episode, ended in zip(played.episodes, played.end_times, strict=True):
        line = f"{episode.reward},{episode.length},{ended - played.started:.6f}"
        lines.append(line + f",{bool(episode.success)}" * with_success)
    atomic.write_bytes(path, "\n".join([*lines, ""]).encode())
