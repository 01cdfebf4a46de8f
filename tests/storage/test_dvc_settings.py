"""DVC's config means to sb3-zoo what it means to DVC."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from zoo.spec.workspace import Workspace
from zoo.storage import s3
from zoo.storage.remotes import DvcConfig, Remote, set_remotes
from zoo.tracking.tracker import Tracker


def config(text, level=".dvc"):
    Path(level).mkdir(exist_ok=True)
    Path(level, "config").write_text(text)
    return DvcConfig.of(Path())


def test_a_profile_is_a_name_and_a_credentialpath_a_path():
    remote = config(
        "[core]\nremote = Lab\n['remote \"lab\"']\nurl = s3://b\nprofile = research\n"
        "credentialpath = keys\nssl_verify = False\n"
    ).remote()
    assert (remote.options["profile"], remote.options["ssl_verify"]) == ("research", False)
    assert remote.options["credentialpath"] == str(Path(".dvc/keys").absolute())


def test_global_settings_and_remotes_inside_others_count(monkeypatch):
    monkeypatch.setenv("DVC_GLOBAL_CONFIG_DIR", str(Path("global").absolute()))
    config("[cache]\ndir = /shared\n['remote \"lab\"']\nurl = s3://b\nsse = AES256\n", "global")
    found = config("['remote \"rl\"']\nurl = remote://lab/rl\n")
    assert found.cache == Path("/shared")
    assert (found.remote("rl").url, found.remote("RL").options["sse"]) == ("s3://b/rl", "AES256")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("secret_access_key hunter2", "a line is malformed"),
        ("url = s3://b\nprofil = hunter2", "profil"),
        ("url = s3://b\nversion_aware = true", "Use `dvc push`"),
    ],
)
def test_a_config_that_cannot_be_used_is_refused_without_its_values(text, message):
    with pytest.raises(zoo.BadInput, match=message) as refusal:
        config(f"['remote \"a\"']\n{text}\n").remote("a")
    assert "hunter2" not in str(refusal.value)


def test_mlflows_artifacts_are_written_as_dvcs_objects_are_even_after_a_new_address(monkeypatch):
    for name in s3.MLFLOW_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    config(
        "['remote \"team\"']\nurl = s3://old\nregion = old\nprofile = research\nsse = aws:kms\n"
        "sse_kms_key_id = k\nacl = private\n"
    )
    set_remotes(Path(), *(Remote(n, {"url": f"s3://b/{n}"}) for n in ("team", "mlflow")))
    settings = Tracker(Workspace(Path())).bucket_settings
    assert json.loads(settings.pop("MLFLOW_S3_UPLOAD_EXTRA_ARGS")) == {
        "ServerSideEncryption": "aws:kms",
        "SSEKMSKeyId": "k",
        "ACL": "private",
    }
    assert settings == {"AWS_PROFILE": "research"}


def test_reading_the_config_leaves_the_callers_streams_alone():
    script = (
        "import sys, zoo.storage.dvc_compat; "
        "assert (sys.stdout, sys.stderr) == (sys.__stdout__, sys.__stderr__)"
    )
    subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
