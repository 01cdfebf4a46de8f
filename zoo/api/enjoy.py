"""`zoo enjoy`."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from zoo.playing.scoring import Score, monitor_file, playback
from zoo.playing.videos import DEFAULT_STEPS, CannotRecord, write_video
from zoo.registry.opening import open_agent
from zoo.runtime.choice import wants_venv
from zoo.runtime.display import has_display
from zoo.spec.options.declaration import option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import STEPS, MonitorOptions
from zoo.spec.workspace import Workspace

log = logging.getLogger("zoo")


@dataclass(frozen=True, kw_only=True)
class EnjoyOptions(MonitorOptions):
    """Episodes"""

    n_timesteps: int = option(DEFAULT_STEPS, "steps to play", "-n", between=STEPS)
    render: bool = option(True, "open a window or write a video", opposite="--no-render")


@takes(EnjoyOptions)
def enjoy(options: EnjoyOptions, workspace: Workspace) -> Score:
    """Watch an agent for some steps: in a window or, without a display, in a video.

    Example:
        >>> zoo.enjoy("ppo/CartPole-v1", n_timesteps=500).video
    """
    window = options.render and has_display()
    if window and not wants_venv(options.runtime):
        options = options.only(EnjoyOptions, runtime="host")
    agent = open_agent(workspace, options.ref, options, options.which)
    steps = playback(workspace, agent, options, steps=options.n_timesteps, window=window)
    monitor = monitor_file(options.reward_log)
    if options.render and not window:
        try:
            video, recorded = write_video(steps)
            return steps.score(recorded.clips[0], monitor, video)
        except CannotRecord as error:
            log.warning("There is no display, and the agent plays without a video. %s", error)
    return steps.play(monitor)
