import json
import shutil
import socket
from pathlib import Path

import pytest

import zoo
from tests.support.agents import command, edit_manifest, train
from tests.support.registry import (
    NAME,
    POLICY,
    damage,
    dvc,
    flipped,
    forget_pulled,
    git,
    object_of,
    snapshot,
    truncated,
    version,
)

STORE, CACHE = "registry/store", ".dvc/cache"


def digest_of(ref):
    return zoo.inspect(ref)["digest"]


def test_plain_dvc_pulls_what_zoo_pushed(origin, clone):
    dvc("pull")
    assert [(row.pulled, row.loadable) for row in zoo.list_agents()] == [(True, True)] * 2
    assert Path(version().folder, "vecnormalize.safetensors").is_file()


def test_dvc_finds_nothing_amiss_after_zoo_pulled(clone):
    zoo.pull(f"{NAME}@1", f"{NAME}@2")
    assert json.loads(dvc("data", "status", "--json")) == {}
    assert git("status", "--short") == ""


def test_one_agent_is_pulled_on_demand_and_gives_its_score(origin, clone, capfd):
    code, output, notices = command(capfd, "eval", NAME, "--episodes", 3, "--json")
    assert code == 0 and f"Using {NAME}@2 from the registry" in notices
    assert json.loads(output)["mean_reward"] == origin.published[1].score.mean_reward
    assert [(row.version, row.pulled) for row in zoo.list_agents()] == [(1, False), (2, True)]


def test_every_form_of_reference_finds_its_version(origin, clone, capfd):
    first, second = (run.digest for run in origin.runs)
    assert zoo.load(f"{NAME}@1").digest == digest_of("models:/ppo-CartPole-v1/1") == first
    assert digest_of(f"{NAME}@latest") == digest_of(f"{NAME}@v2") == second
    assert second in command(capfd, "inspect", "--algo", "ppo", "--env", "CartPole-v1")[1]


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        (f"{NAME}@3", "has no version 3. It has 1, 2, latest"),
        ("ppo/CartPol-v1@1", f"Did you mean {NAME}"),
        ("ppo/CartPol-v1", f"Did you mean {NAME}"),
        ("models:/", "is no model address"),
    ],
)
def test_an_unknown_reference_is_told_what_there_is(clone, ref, message):
    with pytest.raises(zoo.BadInput, match=message):
        zoo.load(ref)


def test_a_bare_name_prefers_your_own_run_and_says_so(origin, clone, capfd):
    mine = train(seed=7)
    _, output, notices = command(capfd, "inspect", NAME)
    assert mine.digest in output and f"The registry's is {NAME}@latest" in notices
    assert digest_of(f"{NAME}@latest") == origin.runs[1].digest


def test_an_older_commit_gives_the_older_agent(origin, clone):
    assert digest_of(NAME) == origin.runs[1].digest
    git("checkout", "--quiet", origin.commits[0])
    assert digest_of(NAME) == origin.runs[0].digest


@pytest.mark.parametrize("how", [flipped, truncated])
@pytest.mark.parametrize("name", [POLICY, "vecnormalize.safetensors", "manifest.json"])
def test_a_damaged_remote_is_refused_and_nothing_changes(clone, how, name):
    damage(object_of(STORE, name), how)
    before = snapshot()
    for attempt in (zoo.load, lambda ref: zoo.pull(f"{NAME}@1", ref)):
        with pytest.raises(zoo.GateRefused, match=f"{name} .*SHA-256.*zoo push --repair"):
            attempt(NAME)
    assert snapshot() == before


def test_a_missing_object_is_named_and_nothing_changes(clone):
    object_of(STORE).unlink()
    before = snapshot()
    with pytest.raises(zoo.RunFailed, match=r"missing from the remote store.*zoo push"):
        zoo.pull(NAME)
    assert snapshot() == before


def test_a_push_mends_a_folder_remote(author):
    damage(object_of(STORE))
    zoo.push(NAME, repair=True)
    assert git("status", "--short") == ""


@pytest.mark.parametrize("how", [flipped, truncated])
def test_a_damaged_cache_is_mended_from_the_remote(origin, clone, capfd, how):
    zoo.pull(NAME)
    forget_pulled()
    damage(object_of(CACHE), how)
    code, _, notices = command(capfd, "eval", NAME, "--episodes", 1)
    assert code == 0 and "cache does not match its SHA-256" in notices
    assert object_of(CACHE).read_bytes() == object_of(STORE).read_bytes()


def test_a_damaged_agent_is_refused_until_it_is_pulled_again(origin, clone, capfd):
    folder = zoo.pull(NAME)[0].agent
    assert zoo.list_agents()[1].loadable  # and is remembered to be
    damage(folder / POLICY)
    with pytest.raises(zoo.GateRefused, match=f"`zoo pull {NAME}@2` repairs it"):
        zoo.load(NAME)
    assert f"no: {POLICY} is damaged" in command(capfd, "list", "--agents")[1]
    zoo.pull(NAME)
    assert zoo.load(NAME).digest == origin.runs[1].digest


def test_an_edited_manifest_is_neither_used_nor_overwritten_on_demand(clone, caplog):
    folder = zoo.pull(NAME)[0].agent
    edit_manifest(folder, lambda manifest: manifest.update(timesteps=1))
    assert zoo.inspect(NAME)["timesteps"] == 128 and zoo.inspect(folder)["timesteps"] == 1
    assert f"`zoo pull {NAME}@2` replaces it" in caplog.text


def test_a_remote_that_is_down_is_named_and_nothing_changes(clone):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        Path(".dvc/config.local").write_text(f"['remote \"store\"']\nurl = {address}\n")
        before = snapshot()
        with pytest.raises(zoo.RunFailed, match="Cannot reach the remote store") as failure:
            zoo.pull(NAME)
    assert snapshot() == before and "hunter2" not in str(failure.value)


def test_another_workspace_pulls_from_this_one(origin):
    Path("params.yaml").write_text("lr: 3  # mine")
    assert "params.yaml" in zoo.init().changed and zoo.init().changed == []
    assert Path("params.yaml").read_text().startswith("lr: 3  # mine\n")
    for _ in range(2):
        (pulled,) = zoo.pull(NAME, source=origin.root.as_uri(), rev=origin.commits[0])
        assert (pulled.version, pulled.digest) == (1, origin.runs[0].digest)
    assert version().score == origin.published[0].score
    assert zoo.load(NAME).digest == origin.runs[0].digest
    before = snapshot()
    with pytest.raises(zoo.RunFailed, match="Cannot read"):
        zoo.pull(NAME, source=str(origin.root / "nowhere"))
    assert snapshot() == before


@pytest.mark.parametrize("text", ['{"lr": 3}', "- lr"])
def test_init_leaves_params_alone_that_it_cannot_extend(text):
    Path("params.yaml").write_text(text)
    with pytest.raises(zoo.BadInput, match="Add `agents: "):
        zoo.init()
    assert snapshot() == {"params.yaml": text.encode()}


def test_a_folder_that_is_no_workspace_is_told_to_init(origin):
    shutil.copytree(origin.runs[0].agent, "agent")
    for attempt in (lambda: zoo.publish("agent"), lambda: zoo.pull(source=str(origin.root))):
        with pytest.raises(zoo.BadInput, match="zoo init"):
            attempt()
