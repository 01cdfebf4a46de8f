"""Clones that share a real S3 server and a real MLflow server on PostgreSQL."""

import json
import multiprocessing
import os
import re
import secrets
import shutil
import socket
import urllib.error
import urllib.request
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path

import boto3
import numpy as np
import pytest
import yaml

import zoo
from tests.support.agents import TINY, command, train
from tests.support.registry import (
    MODEL,
    NAME,
    POLICY,
    commit,
    dvc,
    flipped,
    forget_pulled,
    git,
    in_mlflow,
    load_pyfunc,
    mlflow_client,
    post,
    served,
    snapshot,
    truncated,
    version,
)
from tests.support.servers import SECRETS, compose_config, secrets_for_compose
from zoo.agent.versions import installed_version
from zoo.storage import objects

pytestmark = pytest.mark.services


@pytest.fixture
def bucket(team, tmp_path, monkeypatch):
    """Works in a new workspace, which has a new bucket."""
    name = f"zoo-{secrets.token_hex(4)}"
    git("init", "--quiet", "first")
    monkeypatch.chdir(tmp_path / "first")
    zoo.init()
    zoo.remote(f"s3://{name}/rl", endpoint_url=team.s3, create=True)
    return name


def keys_in(team, bucket):
    listing = boto3.client("s3", endpoint_url=team.s3).list_objects_v2(Bucket=bucket)
    return [item["Key"] for item in listing["Contents"]]


def test_compose_publishes_only_on_loopback_and_has_no_default_secret():
    chosen = secrets_for_compose()
    services = json.loads(compose_config(chosen).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {(p["host_ip"], p["target"]) for p in ports} == {
        ("127.0.0.1", 5000),
        ("127.0.0.1", 8333),
    }
    for name in SECRETS:
        refused = compose_config(chosen | {name: ""})
        assert refused.returncode != 0 and name in refused.stderr
    pins = dict(re.findall(r"(\S+)==(\S+)", services["mlflow"]["build"]["dockerfile_inline"]))
    assert len(pins) == 3 and pins == {name: installed_version(name) for name in pins}


def test_the_s3_server_refuses_a_caller_without_keys(team, bucket):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{team.s3}/{bucket}")


def test_what_one_clone_publishes_another_pulls_loads_and_serves(team, bucket, monkeypatch):
    run = train(params={"normalize": True}, n_timesteps=2048, mlflow=True)
    published = zoo.publish(run.run)
    zoo.promote(published.ref)
    zoo.push()
    commit()
    assert {key.split("/")[1] for key in keys_in(team, bucket)} == {"dvc", "mlflow"}
    assert not any(
        team.keys["AWS_SECRET_ACCESS_KEY"].encode() in data for data in snapshot().values()
    )
    with mlflow_client() as client:
        assert client.get_model_version_by_alias(MODEL, "champion").run_id == run.mlflow_run_id

    git("clone", "--quiet", ".", "../second")
    monkeypatch.chdir("../second")
    dvc("pull")
    assert [row.loadable for row in zoo.list_agents()] == [True]
    forget_pulled()
    shutil.rmtree(".dvc/cache")
    champion = f"models:/{MODEL}@champion"
    for ref in (NAME, champion):
        score = zoo.evaluate(ref, episodes=20)
        assert (score.digest, score.mean_reward) == (run.digest, published.score.mean_reward)
    batch = np.random.default_rng(0).normal(0, 0.1, (64, 4))
    expected = zoo.load(run.agent).predict(batch)[0].tolist()
    assert set(expected) == {0, 1}
    with served(champion) as address:
        assert post(address, {"inputs": batch.tolist()}) == (200, {"predictions": expected})
    monkeypatch.setenv("MLFLOW_S3_ENDPOINT_URL", team.s3)
    assert load_pyfunc(champion).predict(batch).tolist() == expected

    # Neither clone has the other's next commit, and still no number or alias is lost.
    assert zoo.publish(train(seed=1).run, episodes=1).version == 2
    zoo.promote(NAME, force=True)
    monkeypatch.chdir("../first")
    assert zoo.publish(train(seed=2).run, episodes=1).version == 3
    assert not zoo.sync().failed
    with pytest.raises(zoo.RunFailed, match="a version that this clone lacks"):
        zoo.promote(NAME)
    with mlflow_client() as client:
        assert client.get_model_version_by_alias(MODEL, "champion").version == "2"

    zoo.init("../third")
    monkeypatch.chdir("../third")
    assert zoo.pull(source="../first")[0].digest == run.digest


def test_two_clones_publish_merge_promote_collect_and_roll_back_with_every_version_whole(
    team, bucket, monkeypatch
):
    model = f"{bucket}.{MODEL}"

    def build(seed):
        entry = {"algo": "ppo", "env": "CartPole-v1", "seed": seed, "episodes": 2}
        entry |= {"n_timesteps": 128, "hyperparams": TINY["ppo"]}
        settings = {"mlflow_model": f"{bucket}.{{algo}}-{{env}}", "mlflow_experiment": bucket}
        params = {"agents": {"pole": entry}, "workspace": settings}
        Path("params.yaml").write_text(yaml.safe_dump(params))
        dvc("repro")
        return version().digest

    def share():
        assert not zoo.sync().failed
        dvc("push")
        commit()
        git("push", "--quiet", "--set-upstream", "origin", "HEAD")

    git("init", "--quiet", "--bare", "../shared.git")
    git("remote", "add", "origin", "../shared.git")
    digests = {1: build(0)}
    zoo.promote(NAME)
    share()
    git("clone", "--quiet", "../shared.git", "../second")
    with chdir("../second"), monkeypatch.context() as away:
        away.delenv("MLFLOW_TRACKING_URI")
        mine = zoo.publish(train(n_timesteps=2048).run, episodes=2)
        commit()
    digests |= {2: build(1), 3: mine.digest}
    share()

    monkeypatch.chdir("../second")
    git("pull", "--quiet", "--no-rebase")
    dvc("pull", "--allow-missing")
    share()
    assert mine.version == 2 and in_mlflow(model) == (digests, {"champion": 1})
    (won,) = zoo.promote(f"{NAME}@3", episodes=20).comparisons
    assert won.version == 1 and won.reward.low > 0
    share()

    monkeypatch.chdir("../first")
    git("pull", "--quiet")
    s3, stray = boto3.client("s3", endpoint_url=team.s3), f"rl/dvc/{objects.key('0' * 32)}"
    s3.put_object(Bucket=bucket, Key=stray, Body=b"")
    dvc("gc", "--workspace", "--cloud", "--force")
    assert stray not in keys_in(team, bucket)
    assert zoo.promote(NAME, rollback=True).previous == 3
    with chdir("../second"):  # it lags, and must not undo the rollback
        assert not zoo.sync().failed
    assert in_mlflow(model) == (digests, {"champion": 1})
    share()

    git("clone", "--quiet", "../shared.git", "../robot")
    monkeypatch.chdir("../robot")
    dvc("pull")
    assert json.loads(dvc("status", "--cloud", "--json")) == {}
    assert {row.version: row.digest for row in zoo.list_agents() if row.loadable} == digests
    for number, digest in digests.items():
        refs = (f"{NAME}@{number}", f"models:/{model}/{number}")
        assert {zoo.load(ref).digest for ref in refs} == {digest}
        assert digest in Path(f"registry/cards/{NAME}/{number}.md").read_text()
    batch = np.random.default_rng(0).normal(0, 0.1, (64, 4))
    expected = zoo.load(f"{NAME}@1").predict(batch)[0].tolist()
    assert expected != zoo.load(f"{NAME}@3").predict(batch)[0].tolist()
    with served(f"models:/{model}@champion") as address:
        assert post(address, {"inputs": batch.tolist()}) == (200, {"predictions": expected})


def test_a_remotes_profile_and_encryption_apply_to_every_transfer(team, bucket, monkeypatch):
    s3 = boto3.client("s3", endpoint_url=team.s3)
    keys = "".join(f"{name.lower()} = {team.keys[name]}\n" for name in team.keys if "AWS_" in name)
    Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"]).write_text(f"[research]\n{keys}")
    for name in ("MLFLOW_TRACKING_URI", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    Path(".dvc/config.local").write_text("['remote \"team\"']\nprofile = research\nsse = AES256\n")
    digest = zoo.publish(train().run, episodes=1).digest
    for repair in (False, True):
        zoo.push(repair=repair)
        stored = [item["Key"] for item in s3.list_objects_v2(Bucket=bucket)["Contents"]]
        assert {key.split("/")[1] for key in stored} == {"dvc", "mlflow"}
        heads = [s3.head_object(Bucket=bucket, Key=key) for key in stored]
        assert {head.get("ServerSideEncryption") for head in heads} == {"AES256"}
    forget_pulled()
    shutil.rmtree(".dvc/cache")
    assert zoo.load(f"{NAME}@1").digest == digest


def test_faults_of_the_remote_are_explained_and_change_nothing(team, bucket, monkeypatch, capfd):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    run = train()
    zoo.publish(run.run, episodes=1)
    zoo.push()
    commit()
    assert any(key.startswith("rl/mlflow/") for key in keys_in(team, bucket))
    git("clone", "--quiet", ".", "../second")
    monkeypatch.chdir("../second")
    before = snapshot()

    def fails(code, message, *words):
        got, _, errors = command(capfd, *(words or ("pull", NAME)))
        assert got == code and re.search(message, errors), errors
        assert snapshot() == before and "not-the-secret" not in errors

    s3 = boto3.client("s3", endpoint_url=team.s3)
    policy = {"Bucket": bucket, "Key": f"rl/dvc/{objects.key(version().files[POLICY].md5)}"}
    s3.delete_object(**policy)
    fails(1, "missing from the remote team")
    for how in (flipped, truncated):
        s3.put_object(**policy, Body=how((run.agent / POLICY).read_bytes()))
        fails(3, "does not match its SHA-256.*zoo push --repair")
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
        fails(2, "Access to the remote team .* was refused")
        fails(2, "was refused", "remote", "s3://other", "--endpoint-url", team.s3)
        patch.delenv("AWS_SECRET_ACCESS_KEY")
        patch.delenv("AWS_ACCESS_KEY_ID")
        fails(2, "no AWS credentials")
    fails(2, "There is no bucket", "remote", "s3://other", "--endpoint-url", team.s3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        local = Path(".dvc/config.local")
        port = silent.getsockname()[1]
        local.write_text(f"['remote \"team\"']\nendpointurl = http://127.0.0.1:{port}\n")
        before = snapshot()
        fails(1, "Cannot reach the remote team")
        local.unlink()

    with chdir("../first"):
        zoo.push(NAME, repair=True)
    assert zoo.load(NAME).digest == run.digest


def test_eight_publishes_at_once_all_succeed(team, bucket):
    runs = [train(env="Acrobot-v1", seed=seed, engine="sb3") for seed in range(7)]
    processes = multiprocessing.get_context("forkserver")  # so that the libraries load only once
    processes.set_forkserver_preload(["boto3", "mlflow", "sb3_contrib", "zoo.api.publish"])
    with ProcessPoolExecutor(8, processes) as pool:
        folders = [run.run for run in (*runs, runs[0])]
        results = list(pool.map(partial(zoo.publish, episodes=1), folders))
    numbers = {result.digest: result.version for result in results}
    assert sorted(numbers.values()) == list(range(1, 8))
    assert results[0].version == results[7].version
    assert {row.digest: row.version for row in zoo.list_agents() if row.loadable} == numbers
    with mlflow_client() as client:
        registered = client.search_model_versions("name = 'ppo-Acrobot-v1'")
    assert sorted((int(v.version), v.tags["zoo.digest"]) for v in registered) == sorted(
        (number, digest) for digest, number in numbers.items()
    )
