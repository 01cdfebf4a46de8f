"""Real workspaces in real git repositories, and ways to damage them."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from zoo.registry.index import Index
from zoo.spec.workspace import Workspace
from zoo.storage import objects
from zoo.tracking.tracker import Tracker, client_settings

CHECKOUT = Path(__file__).parents[2]
NAME = "ppo/CartPole-v1"
MODEL = "ppo-CartPole-v1"
POLICY = "policy.safetensors"


def git(*words, cwd="."):
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    command = ["git", *who, "-c", "advice.detachedHead=false", *map(str, words)]
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--message=work")
    return git("rev-parse", "HEAD")


def dvc(*words):
    """Its output. The stages find `zoo` as they do in an active virtual environment."""
    script = 'PATH="$(dirname "$0"):$PATH" exec "$0" -m dvc "$@"'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable, *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def version(ref=NAME):
    return Index(Workspace.find()).find(ref)[1]


def object_of(store, name=POLICY, ref=NAME):
    return Path(store, objects.key(version(ref).files[name].md5))


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def truncated(content):
    return content[: len(content) // 2]


def damage(path, how=flipped):
    path.chmod(0o644)
    path.write_bytes(how(path.read_bytes()))


def snapshot(folder="."):
    """Every file below a folder of the workspace."""
    below = Path(folder).rglob("*")
    files = (path for path in below if path.is_file() and ".git" not in path.parts)
    return {str(path): path.read_bytes() for path in files}


def forget_pulled():
    for version_file in Path("registry/published").rglob("*.dvc"):
        shutil.rmtree(version_file.with_suffix(""), ignore_errors=True)


@contextmanager
def mlflow_client():
    with client_settings():
        yield Tracker.of(Workspace.find()).connect()


def in_mlflow(model=MODEL):
    """The digest of each version, and the version of each alias."""
    with mlflow_client() as client:
        versions = client.search_model_versions(f"name = '{model}'")
        aliases = client.get_registered_model(model).aliases
    digests = {int(each.version): each.tags["zoo.digest"] for each in versions}
    return digests, {alias: int(number) for alias, number in aliases.items()}


def load_pyfunc(uri):
    import mlflow

    with mock.patch.dict(os.environ), client_settings():  # the call below sets a variable too
        mlflow.set_tracking_uri(Tracker.of(Workspace.find()).prepare())
        try:
            return mlflow.pyfunc.load_model(uri)
        finally:
            mlflow.set_tracking_uri(None)


@contextmanager
def served(*words):
    """The address of a real `zoo serve`."""
    command = [sys.executable, "-m", "zoo", "serve", *map(str, words), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = []
            for line in server.stderr:
                lines.append(line)
                if address := re.match(r"Serving at (\S+)/invocations", line):
                    break
            assert address, lines
            yield address[1]
        finally:
            server.terminate()
    assert server.returncode == 0


def post(address, body, **headers):
    """The status and the JSON of the answer."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", **headers}
    request = urllib.request.Request(f"{address}/invocations", data, headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)
