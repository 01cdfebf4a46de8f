import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

import zoo
from tests.support.agents import command, edit_manifest, stored_agent, train
from tests.support.registry import (
    MODEL,
    NAME,
    POLICY,
    damage,
    load_pyfunc,
    mlflow_client,
    snapshot,
    version,
)
from zoo.api.promote import is_clearly_worse
from zoo.registry import publishing as registering
from zoo.registry.index import Index, RecordedScore
from zoo.registry.mlflow_models import RegisteredModel
from zoo.spec.workspace import Workspace


def in_mlflow():
    """The digest of each version, and the version of each alias."""
    with mlflow_client() as client:
        versions = client.search_model_versions(f"name = '{MODEL}'")
        aliases = client.get_registered_model(MODEL).aliases
    digests = {int(each.version): each.tags["zoo.digest"] for each in versions}
    return digests, {alias: int(number) for alias, number in aliases.items()}


def edit_version(number, /, **changes):
    index = Index(Workspace.find())
    entry = index.read(NAME)
    entry.versions[number - 1] = msgspec.structs.replace(entry.versions[number - 1], **changes)
    entry.latest = entry.versions[-1].number
    index.write(entry)


def test_a_version_has_its_score_its_card_and_its_run(origin, author):
    published = origin.published[1]
    assert (published.name, published.version, published.ref) == (MODEL, 2, f"{NAME}@2")
    assert published.score.mean_reward == zoo.evaluate(origin.runs[1].run, episodes=3).mean_reward
    card = published.card.read_text()
    assert published.digest in card and str(published.score) in card
    with mlflow_client() as client:
        registered = client.get_model_version(MODEL, "2")
        run = client.get_run(registered.run_id)
    assert run.data.tags["zoo.folder"] == "runs/ppo/CartPole-v1_2"
    assert run.data.metrics["score/mean_reward"] == published.score.mean_reward
    assert published.digest in registered.description


def test_one_digest_twice_makes_no_new_version(author, capfd):
    again = json.loads(command(capfd, "publish", "runs/ppo/CartPole-v1_1", "--json")[1])
    assert (again["name"], again["version"], again["is_new"]) == (MODEL, 1, False)
    assert sorted(in_mlflow()[0]) == [1, 2] and version().number == 2


def test_a_publish_that_is_stopped_at_any_step_can_be_run_again(author, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    run = train(seed=5)
    for step in [(registering, "run_dvc"), (RegisteredModel, "add"), (Index, "write")]:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(*step, stop)
            zoo.publish(run.run, episodes=1)
        assert version().number == 2
    assert zoo.publish(run.run, episodes=1).version == 3
    digests = in_mlflow()[0]
    assert sorted(digests) == [1, 2, 3] and digests[3] == version().digest == run.digest


def test_a_secret_in_the_spec_reaches_neither_dvc_nor_git_nor_mlflow(author):
    agent = stored_agent()
    edit_manifest(agent, lambda m: m["spec"].update(config="sftp://me:hunter2@lab/ppo.yml"))
    published = zoo.publish(agent, episodes=1)
    assert zoo.load(published.ref).digest == published.digest
    assert [name for name, data in snapshot().items() if b"hunter2" in data] == [
        "agent/manifest.json"
    ]


def test_a_damaged_agent_is_not_published(author):
    run = train(seed=5)
    damage(run.agent / POLICY)
    with pytest.raises(zoo.GateRefused):
        zoo.publish(run.run)
    assert version().number == 2


def test_a_clearly_worse_agent_needs_force(author):
    edit_version(1, score=RecordedScore(mean_reward=500, std_reward=0, episodes=20, seed=0))
    assert zoo.promote(f"{NAME}@1").previous is None
    with pytest.raises(zoo.RunFailed, match="clearly worse than the 500"):
        zoo.promote(f"{NAME}@2")
    assert version(f"{NAME}@champion").number == in_mlflow()[1]["champion"] == 1
    assert zoo.promote(f"{NAME}@2", force=True).previous == 1
    assert version(f"{NAME}@champion").number == in_mlflow()[1]["champion"] == 2


def test_an_agent_that_fails_the_gate_needs_force(author):
    damage(Path(version().folder, POLICY))
    with pytest.raises(zoo.GateRefused, match="--force"):
        zoo.promote(NAME)
    assert in_mlflow()[1] == {}
    assert zoo.promote(NAME, "trial", force=True).alias == "trial"


@pytest.mark.parametrize(
    ("candidate", "holder", "is_worse"),
    [
        ((400, 10), (500, 0), True),
        ((499, 0), (500, 0), False),
        ((-190, 90), (-150, 90), False),
        ((-260, 90), (-150, 90), True),
        ((500, 0), (100, 0), False),
    ],
)
def test_clearly_worse_is_beyond_noise(candidate, holder, is_worse):
    scores = (
        RecordedScore(mean_reward=mean, std_reward=std, episodes=20, seed=0)
        for mean, std in (candidate, holder)
    )
    assert is_clearly_worse(*scores) == is_worse


def test_a_fresh_clone_rebuilds_mlflow_and_loads_through_the_gate(origin, clone):
    edit_version(2, number=4)  # as when a teammate's versions 2 and 3 are not merged yet
    path = Path(f"registry/index/{NAME}.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"aliases": {"champion": 4}}))
    assert [model.changed for model in zoo.sync().models] == [True, True]
    assert [model.changed for model in zoo.sync().models] == [False, False]
    assert in_mlflow() == ({1: origin.runs[0].digest, 4: origin.runs[1].digest}, {"champion": 4})

    batch = np.random.default_rng(0).normal(0, 0.1, (64, 4))
    expected = zoo.load(NAME).predict(batch)[0]
    model = load_pyfunc(f"models:/{MODEL}@champion")
    assert model.predict(batch).tolist() == expected.tolist()
    assert model.predict(batch[0].tolist()) == expected[0]

    stored = [path for path in Path(".zoo/mlflow/artifacts").rglob("*") if path.is_file()]
    assert {path.suffix for path in stored} == {"", ".json", ".safetensors"}
    for name in (POLICY, "manifest.json"):
        whole = {path: path.read_bytes() for path in stored if path.name == name}
        for path in whole:
            damage(path)
        with pytest.raises(zoo.GateRefused, match="SHA-256"):
            load_pyfunc(f"models:/{MODEL}@champion")
        for path, content in whole.items():
            path.write_bytes(content)
