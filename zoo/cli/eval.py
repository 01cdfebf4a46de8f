"""Score an agent."""

from __future__ import annotations

import argparse

from zoo.agent.bundle import refs_in_bundle
from zoo.api.evaluate import EvaluateOptions, evaluate
from zoo.cli.agent_flags import add_player, agent_keywords
from zoo.cli.output import Output
from zoo.playing.scoring import Score
from zoo.spec.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_player(parser, EvaluateOptions)


def run(args: argparse.Namespace) -> Output:
    keywords = agent_keywords(args, EvaluateOptions)
    refs = refs_in_bundle(Workspace.find(), keywords["ref"])
    # What writes to one folder takes one run.
    if not refs[1:] or keywords.keys() & {"reward_log", "save_episodes"}:
        return summary(evaluate(**keywords))
    del keywords["ref"]
    scores = {ref: evaluate(ref, **keywords) for ref in refs}
    lines = (f"{ref}: {summary(score).text}" for ref, score in scores.items())
    return Output({"runs": list(scores.values())}, "\n".join(lines))


def summary(score: Score) -> Output:
    video = f"\nThere is no display, so the video is in {score.video}" if score.video else ""
    if not score.episodes:
        return Output(score, f"No episode ended. Raise -n, or use `zoo eval`.{video}")
    text = (
        f"Mean reward {score.mean_reward:.2f} +/- {score.std_reward:.2f} over {score.episodes} "
        f"episodes of {score.env}, mean length {sum(score.lengths) / score.episodes:.1f}"
    )
    success = "" if score.success_rate is None else f", success rate {score.success_rate:.0%}"
    capped = f" ({score.capped_episodes} cut short)" if score.capped_episodes else ""
    return Output(score, f"{text}{capped}{success}.{video}")
