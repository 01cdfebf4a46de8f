"""What needs no installing. tests/release/test_venv.py builds real environments."""

import shutil
from pathlib import Path

import msgspec
import pytest

import zoo
from tests.support.agents import STORED_RUN, edit_manifest, stored_agent
from zoo.agent.provenance import Runtime
from zoo.agent.run_folder import RunFolder
from zoo.jobs.placement import describe_placement, place_run
from zoo.runtime import describe
from zoo.runtime.context import BuildContext
from zoo.runtime.sources import ARCHIVE, pack
from zoo.runtime.venvs import Venv
from zoo.spec.options.loading import PlayOptions
from zoo.spec.workspace import Workspace

OLD = BuildContext("cpu", {"docker/requirements-cpu.txt": b"numpy==1.0\n", "zoo/old.py": b""})


@pytest.fixture
def run():
    run = RunFolder(Path(shutil.copytree(STORED_RUN, "run")))
    run.sources.mkdir()
    (run.sources / ARCHIVE).write_bytes(pack(OLD))
    run.update_provenance(msgspec.structs.replace(run.provenance(), runtime=Runtime(image=OLD.tag)))
    edit_manifest(run.agent, lambda manifest: manifest["runtime"].update(image=OLD.tag))
    return run


@pytest.mark.parametrize("verb", [zoo.reproduce, zoo.evaluate, zoo.resume])
def test_a_strangers_lock_is_not_installed_without_consent(run, verb):
    with pytest.raises(zoo.GateRefused, match=f"--trust {OLD.tag}"):
        verb(run.path, runtime="venv")
    assert not Path(".zoo/venvs").exists()


@pytest.mark.parametrize("consent", [{"trust": [OLD.tag]}, {"recorded_code": True}])
def test_with_consent_the_venv_is_the_runs_own(run, consent):
    options, workspace = PlayOptions(runtime="venv", **consent), Workspace.find()
    placement = place_run(workspace, run.provenance(), run, "cpu", options)
    assert placement.venv == Venv(OLD, "3.11")
    assert describe_placement(placement, workspace).image == OLD.tag


def test_sources_that_are_not_the_recorded_ones_are_refused(run):
    (run.sources / ARCHIVE).write_bytes(pack(BuildContext("cpu", {**OLD.files, "zoo/a.py": b""})))
    with pytest.raises(zoo.BadInput, match="does not hold"):
        zoo.evaluate(run.path, runtime="venv", trust=[OLD.tag])


def test_a_python_that_is_not_here_is_named_and_leaves_no_venv():
    with pytest.raises(zoo.BadInput, match=r"uv python install 3\.99"):
        Venv(OLD, "3.99").ensure(Workspace.find())
    assert not list(Path(".zoo/venvs").glob("python*"))


def test_staleness_is_judged_by_the_lock_and_not_by_the_host(monkeypatch):
    monkeypatch.setattr(describe, "read_lock", lambda _: OLD.lock)
    assert describe.today(Runtime(), Workspace.find(), "venv").version_of("numpy") == "1.0"
    assert describe.today(Runtime(), Workspace.find(), "host").version_of("numpy") != "1.0"


def test_the_gates_refusal_suggests_it():
    edit_manifest(agent := stored_agent(), lambda m: m["versions"].update(torch="99.0"))
    with pytest.raises(zoo.GateRefused, match="--runtime venv"):
        zoo.evaluate(agent)
