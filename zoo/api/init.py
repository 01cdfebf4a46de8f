"""`zoo init`."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

import zoo
from zoo.agent import atomic
from zoo.agent.folders import make_folder
from zoo.errors import BadInput
from zoo.registry.index import Index
from zoo.registry.pointers import prepare_git, track_registry
from zoo.spec.options.declaration import Options, Ref, option
from zoo.spec.options.keywords import takes
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import read_text, read_yaml
from zoo.storage import dvc
from zoo.storage.git_source import is_in_repository
from zoo.storage.remotes import DvcConfig, Remote, set_remotes

PIPELINE = Path(__file__).parents[1] / "experiments" / "pipeline.yaml"
WORKFLOW = PIPELINE.with_name("check_workflow.yaml")

_WORKFLOW_PATH = ".github/workflows/zoo-check.yml"
_AGENTS = """\
# The agents that `dvc repro` builds. Take out the braces and add entries such as:
#   ppo-CartPole-v1: {algo: ppo, env: CartPole-v1, seed: 0, hyperparams: {n_envs: 4}}
agents: {}
"""
_DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
_IGNORED = ("/runs/", "/.zoo/", "/dvc_plots/")

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class InitOptions(Options):
    """Where"""

    folder: Ref = option(".", "the workspace's folder", metavar="DIR", words="positional")


class Initialised(msgspec.Struct, frozen=True):
    workspace: Path
    changed: list[str]


@takes(InitOptions)
def init(options: InitOptions, workspace: Workspace) -> Initialised:
    """Make a folder a workspace. It only adds what is missing, so it can be run again.

    Example:
        >>> zoo.init("my-project").changed
    """
    root = make_folder(options.folder, "the path").resolve()
    params, changed = root / "params.yaml", []
    existing = read_yaml(params) if params.exists() else None
    if params.exists() and not _can_take_agents(params):
        raise BadInput(f"Cannot append to {params}. Add `agents: {{}}` to its top level yourself.")

    def append(name: str, text: str) -> None:
        before = read_text(root / name) if (root / name).exists() else ""
        line_end = "\n" if before and not before.endswith("\n") else ""
        atomic.write_bytes(root / name, f"{before}{line_end}{text}".encode())
        changed.append(name)

    if not (root / ".dvc").is_dir():
        place = ["--subdir"] if is_in_repository(root) else ["--no-scm"]
        dvc.run_dvc(root, "init", *([] if (root / ".git").exists() else place))
        no_scm = "" if is_in_repository(root) else "    no_scm = true\n"
        atomic.write_bytes(root / ".dvc" / "config", f"{_DVC_CONFIG}{no_scm}".encode())
        changed.append(".dvc")
    make_folder(root / "registry", "the path")
    changed += prepare_git(Workspace(root))
    if DvcConfig.of(root).default is None:
        set_remotes(root, Remote("store", {"url": "../registry/store", "verify": "true"}))
        changed.append(".dvc/config")
    if "agents" not in (existing or {}):
        append("params.yaml", _AGENTS)
    if not (root / "dvc.yaml").exists():
        append("dvc.yaml", PIPELINE.read_text())
    elif "zoo stage" not in read_text(root / "dvc.yaml"):
        log.warning("dvc.yaml is yours and is left alone. Our stages are in %s.", PIPELINE)
    # GitHub reads workflows only at the top of a repository.
    is_top = (root / ".git").exists() or not is_in_repository(root)
    if is_top and not (root / _WORKFLOW_PATH).exists():
        make_folder((root / _WORKFLOW_PATH).parent, "the path")
        append(_WORKFLOW_PATH, WORKFLOW.read_text().replace("VERSION", zoo.__version__))
    ignored = read_text(root / ".gitignore").split() if (root / ".gitignore").exists() else []
    if missing := [line for line in _IGNORED if line not in ignored]:
        append(".gitignore", "".join(f"{line}\n" for line in missing))
    if (index := Index(Workspace(root))).names():
        changed += track_registry(index)
    return Initialised(root, changed)


def _can_take_agents(params: Path) -> bool:
    """A list cannot, nor a mapping in braces."""
    content = read_yaml(params)
    if isinstance(content, dict) and "agents" in content:
        return True
    try:
        return isinstance(yaml.compose(f"{read_text(params)}\n{_AGENTS}"), yaml.MappingNode)
    except yaml.YAMLError:
        return False
