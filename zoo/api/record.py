"""`zoo record`: a video of one agent, or a captioned film of a run's checkpoints."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent.foreign.sources import BEST, CHECKPOINTS, FINAL, source_at
from zoo.agent.manifest import MANIFEST
from zoo.agent.refs import OpenedAgent, find_run
from zoo.errors import BadInput
from zoo.jobs.handlers.recording import Scene
from zoo.playing.scoring import playback
from zoo.playing.videos import DEFAULT_STEPS, write_video
from zoo.registry.opening import open_agent
from zoo.spec.options.declaration import Ref, absolute, option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import EPISODES, STEPS, AgentOptions, PlayOptions, Which
from zoo.spec.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class RecordOptions(PlayOptions, AgentOptions):
    """The video"""

    output: Ref | None = option(
        None,
        "a .mp4 or .gif file, or a folder (default: the run's videos/)",
        *("-o", "--output", "--output-folder"),
        metavar="PATH",
    )
    n_timesteps: int | None = option(
        None, f"steps of each agent (default: {DEFAULT_STEPS})", "-n", between=STEPS
    )
    episodes: int | None = option(None, "whole episodes of each agent", between=EPISODES)
    training: bool = option(False, "film each checkpoint, then the final agent and the best")
    gif: bool = option(False, "write a GIF instead of an MP4", "-g")
    fps: int | None = option(None, "most frames a second (default: 60; GIF: 25)", between=(1, 240))
    width: int | None = option(None, "width in pixels (default: the env's)", between=(32, 4096))


class Clip(msgspec.Struct, frozen=True):
    agent: Path
    caption: str | None
    rewards: list[float]
    """Of the episodes that ended in it."""


class Recording(msgspec.Struct, frozen=True):
    video: Path
    frames: int
    fps: float
    clips: list[Clip]


@takes(RecordOptions)
def record(options: RecordOptions, workspace: Workspace) -> Recording:
    """Write an agent's play as MP4 or GIF. This needs no display.

    Example:
        >>> zoo.record("ppo/CartPole-v1", output="cartpole.gif", episodes=1).video
    """
    chosen = _agents_in_order(workspace, options) if options.training else [options.which]
    agents = [open_agent(workspace, options.ref, options, which) for which in chosen]
    steps = options.n_timesteps or (None if options.episodes else DEFAULT_STEPS)
    first = playback(workspace, agents[0], options, episodes=options.episodes, steps=steps)
    scenes = [
        Scene(
            msgspec.structs.replace(first.job, agent=str(agent.folder)),
            _caption(which, agent) if options.training else None,
        )
        for which, agent in zip(chosen, agents, strict=True)
    ]
    video, recorded = write_video(
        first, scenes, output=options.output, gif=options.gif, fps=options.fps, width=options.width
    )
    clips = [
        Clip(Path(scene.job.agent), scene.caption, played.rewards)
        for scene, played in zip(scenes, recorded.clips, strict=True)
    ]
    return Recording(video, recorded.frames, recorded.fps, clips)


def _caption(which: Which, agent: OpenedAgent) -> str:
    kind = "Checkpoint" if isinstance(which, int) else f"{which.capitalize()} agent"
    return f"{kind}, {agent.manifest.timesteps:,} steps"


def _agents_in_order(workspace: Workspace, options: RecordOptions) -> list[Which]:
    """Those of a run, sb3-zoo's or RL Zoo's. An unfinished run has no final agent."""
    if options.which != "final":
        raise BadInput("--training films all of a run's agents. Leave out the --load flag.")
    ref, path = options.ref, absolute(options.ref)
    if (path / MANIFEST).exists():
        raise BadInput(f"{ref} is one agent, and --training films a run. Name the run folder.")
    if source := source_at(path):
        places = list(source.models)
    else:
        run = find_run(workspace, ref)
        places = [f"{CHECKPOINTS}/{step}" for step in run.checkpoint_steps()]
        places += [folder.name for folder in (run.agent, run.best) if folder.is_dir()]
    steps = sorted(int(Path(place).name) for place in places if place.startswith(CHECKPOINTS))
    last: dict[str, Which] = {FINAL: "final", BEST: "best"}
    return [*steps, *(which for place, which in last.items() if place in places)] or ["final"]
