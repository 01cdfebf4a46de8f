"""Show what an agent is, without loading it."""

from __future__ import annotations

import argparse
import json
from typing import Any

from zoo.agent.versions import installed_version
from zoo.api.inspect import inspect
from zoo.cli.agent_flags import add_agent, agent_keywords
from zoo.cli.output import Output, table
from zoo.spec.options.loading import AgentOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agent(parser, AgentOptions)


def run(args: argparse.Namespace) -> Output:
    manifest = inspect(**agent_keywords(args, AgentOptions))
    spec = manifest["spec"]
    rows = {key: manifest[key] for key in ("digest", "kind", "timesteps", "exact", "evaluation")}
    rows |= {key: value for key, value in spec.items() if key not in ("format", "reporting")}
    rows |= {f"{role} space": _space(space) for role, space in manifest["spaces"].items()}
    rows |= {name: _version(name, saved) for name, saved in manifest["versions"].items()}
    rows |= {f"runtime {key}": value for key, value in manifest["runtime"].items()}
    origin = manifest.get("origin", {})
    rows |= {"imported from": origin.get("source"), "original versions": origin.get("versions")}
    rows |= {f"adaptation {i}": note for i, note in enumerate(origin.get("adaptations", ()), 1)}
    shown = [(key, _text(value)) for key, value in rows.items() if value not in (None, [], {})]
    return Output(manifest, table(("", ""), shown))


def _space(space: dict[str, Any]) -> Any:
    if "spaces" in space:
        return {key: _space(part) for key, part in space["spaces"].items()}
    return f"{space.get('type')} {space.get('shape', space.get('n', space.get('nvec')))}"


def _version(name: str, saved: str) -> str:
    installed = installed_version(name)
    return saved if saved == installed else f"{saved} (installed: {installed or 'none'})"


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
