import json
from pathlib import Path

import numpy as np
import pytest

import zoo
from tests.support.agents import command, edit_manifest, stored_agent, train
from tests.support.registry import (
    MODEL,
    NAME,
    POLICY,
    damage,
    in_mlflow,
    load_pyfunc,
    mlflow_client,
    snapshot,
    version,
)
from zoo.registry import pointers
from zoo.registry.entry import Move, Renumbering
from zoo.registry.index import Index
from zoo.registry.mlflow_models import RegisteredModel
from zoo.spec.workspace import Workspace
from zoo.tracking.metrics_tail import MetricsTail


def add_record(record):
    index = Index(Workspace.find())
    entry = index.read(NAME)
    entry.add(record)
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


def test_a_clone_plots_and_tracks_the_whole_run_of_a_version(origin, clone):
    zoo.plot(origin.runs[1].run, output="local.svg", labels=[f"{NAME}@2"])
    zoo.plot(NAME, output="registry.svg")
    assert Path("registry.svg").read_bytes() == Path("local.svg").read_bytes()
    zoo.sync()
    logged = MetricsTail(origin.runs[1].run / "metrics.jsonl", {}).new_points()
    with mlflow_client() as client:
        run = client.get_run(client.get_model_version(MODEL, "2").run_id)
        keys = (key for key in run.data.metrics if not key.startswith("score/"))
        tracked = [point for k in keys for point in client.get_metric_history(run.info.run_id, k)]
    assert {(p.key, p.step, p.value) for p in tracked} == {(p.key, p.step, p.value) for p in logged}


def test_the_card_of_an_imported_agent_says_what_it_is(origin, author):
    zoo.export(train(seed=5).run, "sb3", "model.zip")
    (imported,) = zoo.import_agents("model.zip", "imported", env="CartPole-v1").agents
    card = zoo.publish(imported, episodes=1).card.read_text()
    assert "was imported" in card and "resumed" not in card


def test_mlflows_variable_sends_the_models_to_another_registry(origin, clone, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{clone}/models.db")
        zoo.sync()
        assert sorted(in_mlflow()[0]) == [1, 2]
        assert zoo.load(f"models:/{MODEL}/1").digest == origin.runs[0].digest
    with mlflow_client() as client:
        assert client.search_registered_models() == []


def test_a_childs_card_follows_its_parent_to_a_new_number(origin, author):
    child = zoo.publish(train(trained_agent=f"{NAME}@2").run, episodes=1)
    add_record(Renumbering(digest=origin.runs[1].digest, old=2, new=4))
    zoo.sync()
    assert f"Fine-tuned from | `{NAME}@4`" in child.card.read_text()


def test_one_digest_twice_makes_no_new_version(author, capfd):
    again = json.loads(command(capfd, "publish", "runs/ppo/CartPole-v1_1", "--json")[1])
    assert (again["name"], again["version"], again["is_new"]) == (MODEL, 1, False)
    assert sorted(in_mlflow()[0]) == [1, 2] and version().number == 2


def test_a_publish_that_is_stopped_at_any_step_can_be_run_again(author, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    run = train(seed=5)
    for step in [(pointers, "_point"), (RegisteredModel, "add"), (Index, "write")]:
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


def test_an_agent_that_fails_the_gate_needs_force(author):
    damage(Path(version().folder, POLICY))
    with pytest.raises(zoo.GateRefused, match="--force"):
        zoo.promote(NAME)
    assert in_mlflow()[1] == {}
    assert zoo.promote(NAME, "trial", force=True).alias == "trial"


def test_a_fresh_clone_rebuilds_mlflow_and_loads_through_the_gate(origin, clone):
    # As when a teammate's versions 2 and 3 are not merged yet.
    add_record(Renumbering(digest=version().digest, old=2, new=4))
    add_record(Move(alias="champion", digest=version().digest))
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
