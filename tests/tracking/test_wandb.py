import json
import struct
import sys
from pathlib import Path

import pytest
from wandb.proto.wandb_internal_pb2 import Record

import zoo
from tests.support.agents import command, train

BLOCK, HEADER = 32768, 7


def records(path):
    """What `wandb sync` would send. The file is a LevelDB log behind a short header."""
    content, position, pending = path.read_bytes(), HEADER, b""
    while position + HEADER <= len(content):
        if (left := -position % BLOCK) in range(1, HEADER):
            position += left
            continue
        _, length, kind = struct.unpack_from("<IHB", content, position)
        position += HEADER + length
        pending += content[position - length : position]
        if kind in (1, 4):  # a whole record, or its last part
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}


def test_a_tracked_run_is_mirrored_without_its_credentials(capfd, monkeypatch, tmp_path):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    monkeypatch.delenv("WANDB_DIR", raising=False)
    Path("tracked.py").write_text(
        "import gymnasium as gym\n"
        "gym.register('Tracked-v0', lambda api_key: gym.make('CartPole-v1'))"
    )
    words = (
        "train --env Tracked-v0 --gym-packages tracked --env-kwargs api_key:hunter22 -n 192 "
        "-params n_steps:64 n_epochs:1 --seed 0 --no-mlflow --json --track --wandb-project-name p "
        "--wandb-entity e --wandb-group g -tags a b"
    )
    code, output, errors = command(capfd, *words.split())
    assert code == 0 and "does not have all" not in errors, errors
    result = json.loads(output)
    [stored] = Path(".zoo/wandb").glob("offline-run-*/*.wandb")
    sent = list(records(stored))
    run = next(record.run for record in sent if record.HasField("run"))
    assert (run.project, run.entity, run.run_group, list(run.tags)) == ("p", "e", "g", ["a", "b"])
    assert values(run.config.update)["hyperparams"] == {"n_steps": 64, "n_epochs": 1}
    history = [values(record.history.item) for record in sent if record.HasField("history")]
    logged = map(json.loads, Path(result["run"], "metrics.jsonl").read_text().splitlines())
    key = "rollout/ep_rew_mean"
    curve = [(row["step"], row["values"][key]) for row in logged if key in row["values"]]
    assert [(row["_step"], row[key]) for row in history] == curve and len(curve) == 3
    assert result["digest"].encode() in stored.read_bytes()
    assert not any(b"hunter22" in p.read_bytes() for p in Path(".zoo").rglob("*") if p.is_file())


def test_a_failure_of_the_service_costs_no_training(caplog):
    assert train(track=True, wandb_project_name="no/such").digest == train().digest
    assert "Weights & Biases does not have all of this run" in caplog.text
    assert "no/such" in caplog.text


def test_tracking_without_the_extra_is_refused_before_training(monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(zoo.BadInput, match=r"sb3-zoo\[wandb\]"):
        train(track=True)
    assert not Path("runs").exists()
