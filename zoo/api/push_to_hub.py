"""`zoo hub push`."""

from __future__ import annotations

import json
from dataclasses import dataclass

import msgspec

from zoo.agent.manifest import STATISTICS
from zoo.agent.refs import OpenedAgent
from zoo.errors import ZooError
from zoo.playing.scoring import playback
from zoo.playing.videos import DEFAULT_STEPS, video_bytes
from zoo.registry.hub_card import hub_card
from zoo.registry.opening import open_agent
from zoo.registry.publishing import scored_contents
from zoo.spec.masking import mask
from zoo.spec.options.declaration import option
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import EPISODES, STEPS, AgentOptions, PlayOptions
from zoo.spec.plain import to_plain
from zoo.spec.workspace import Workspace
from zoo.storage import hub

_VIDEO = "replay.mp4"  # the name that the Hub shows beside a card
_RESULTS_FORMAT = 1
_SCORED = ("env", "mean_reward", "std_reward", "success_rate", "episodes", "seed", "digest")
_CHANGES_THE_SCORE = ("deterministic", "env_kwargs")


@dataclass(frozen=True, kw_only=True)
class HubOptions(PlayOptions, AgentOptions):
    """What to push, and where"""

    organization: str | None = option(None, "its owner (default: you)", "-orga", metavar="ORG")
    repo_name: str | None = option(None, "its name (default: ALGO-ENV)", "-name", metavar="NAME")
    private: bool = option(False, "push only to a private repository")
    commit_message: str | None = option(None, "the commit's message", "-m", metavar="TEXT")
    episodes: int = option(10, "episodes to score it on", between=EPISODES)
    video: bool = option(True, "record a video for the card", opposite="--no-render")
    n_timesteps: int = option(DEFAULT_STEPS, "steps of video", "-n", between=STEPS)


class PushedAgent(msgspec.Struct, frozen=True, kw_only=True):
    ref: str
    """The agent's address, down to the commit."""
    digest: str
    mean_reward: float
    std_reward: float
    files: list[str]


@takes(HubOptions)
def push_to_hub(options: HubOptions, workspace: Workspace) -> PushedAgent:
    """Score and film an agent, and commit it to the Hugging Face Hub with a model card.

    Example:
        >>> zoo.push_to_hub("ppo/CartPole-v1", organization="my-lab", private=True).ref
    """
    agent = open_agent(workspace, options.ref, options, options.which)
    spec, video = agent.manifest.spec, options.video
    name = options.repo_name or hub.repository_name(spec.algo, spec.env)
    user = hub.logged_in_as(name)  # fails before the slow part
    owner = options.organization or user
    address = hub.Address.parse(f"{hub.SCHEME}{owner}/{name}", with_revision=False)
    score = playback(workspace, agent, options, episodes=options.episodes).play()
    manifest, contents = scored_contents(agent)
    assert score.mean_reward is not None and score.std_reward is not None
    departures = {key: options.given[key] for key in _CHANGES_THE_SCORE if key in options.given}
    results = {"format": _RESULTS_FORMAT, **{key: getattr(score, key) for key in _SCORED}}
    results |= mask(to_plain(departures))
    card = hub_card(address, manifest, results, video=_VIDEO if video else None)
    files = {
        **contents,
        "README.md": card.encode(),
        "results.json": f"{json.dumps(results, indent=2)}\n".encode(),
        **({_VIDEO: _film(workspace, agent, options)} if video else {}),
    }
    usual = f"Add {spec.algo} on {spec.env}, digest {manifest.digest[:12]}"
    message = options.commit_message or usual
    commit = hub.upload(
        address, files, message=message, private=options.private, replaced=(STATISTICS, _VIDEO)
    )
    return PushedAgent(
        ref=str(commit),
        digest=manifest.digest,
        mean_reward=score.mean_reward,
        std_reward=score.std_reward,
        files=sorted(files),
    )


def _film(workspace: Workspace, agent: OpenedAgent, options: HubOptions) -> bytes:
    try:
        return video_bytes(playback(workspace, agent, options, steps=options.n_timesteps))
    except ZooError as error:
        error.args = (f"{error} Nothing was pushed; --no-render pushes without a video.",)
        raise
