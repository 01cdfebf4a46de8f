"""What a run records of the user's files, and what it copies."""

import subprocess
from pathlib import Path

import pytest

import zoo
from tests.support.agents import train as train_stock
from tests.support.projects import call, edit, files_of, train, write_project
from zoo.agent.identity import copies, observer
from zoo.agent.identity.sources import code_hash, without_credentials

READ = {"walk.py", "rewards.py", "parts/__init__.py", "parts/shape.py", "level.json", "walls/a.txt"}
KEY = "q7Zk29fLm0pX"


@pytest.fixture(autouse=True)
def project(own_folder):
    write_project()


def copied(result):
    return {path.name: path.read_text() for path in result.run.glob("code/*/*")}


@pytest.mark.parametrize("vec_env", ["dummy", "subproc"])
def test_late_and_indirect_imports_and_data_are_recorded_and_only_code_is_copied(vec_env):
    result = train(vec_env=vec_env)
    assert set(files_of(result)) == READ | {"listing:.//walls/*.txt"}
    assert set(copied(result)) == {"walk.py", "rewards.py", "__init__.py", "shape.py"}
    assert copied(result)["walk.py"] == Path("walk.py").read_text()


def test_inputs_are_recorded_and_copied_though_python_never_opens_them(monkeypatch):
    Path("meshes").mkdir()
    Path("meshes/arm.stl").write_text("solid")
    result = train(inputs="meshes")
    assert "meshes/arm.stl" in files_of(result) and copied(result)["arm.stl"] == "solid"
    with pytest.raises(zoo.BadInput, match="Check --inputs"):
        train(inputs="mesh")
    monkeypatch.setattr(copies, "MAX_COPIED_BYTES", 4)
    with pytest.raises(zoo.BadInput, match="over the limit"):
        train(inputs="meshes")


def test_what_the_run_writes_is_no_input():
    edit("walk.py", "self.at = 0", "Path('log').write_text('a'); self.at = len(open('log').read())")
    assert "log" not in files_of(train())


def test_too_many_files_are_refused(monkeypatch):
    monkeypatch.setattr(observer, "MAX_FILES", 3)
    with pytest.raises(zoo.BadInput, match="limit of 3 of your files"):
        train()


def test_a_package_that_the_code_imports_is_recorded_unless_it_only_watches():
    edit("rewards.py", "STEP_COST", "import scipy, yaml, tqdm\nSTEP_COST")
    versions = zoo.inspect(train().agent)["versions"]
    assert {"scipy", "pyyaml"} <= set(versions) and "tqdm" not in versions


def test_no_credential_is_copied_or_hashed_and_a_new_key_retrains_nothing():
    def train_with(key):
        write_project(keys=f"SERVICE = {key!r}\n")
        edit("walk.py", "HERE =", f"import keys\nAPI_KEY = {key!r}\nopen('.env').read()\nHERE =")
        Path(".env").write_text(f"A={key}")
        return train(resume=True, env_kwargs={"api_key": key}, inputs=[".env"])

    first, second = train_with(KEY), train_with(KEY[::-1])
    assert first.run == second.run and ".env" not in files_of(first)
    holders = {
        p.name for p in first.run.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()
    }
    assert holders == {"spec.json"}  # resuming needs it


def test_an_input_that_holds_a_credential_is_not_copied(caplog):
    Path("settings.yml").write_text(f"speed: 3\napi_key: {KEY}\n")
    assert "settings.yml" not in copied(train(inputs="settings.yml"))
    assert "settings.yml seems to hold a credential" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY = '{}'",
        "é = 'é'; login(password='{}')",
        "HEADERS = {{'Authorization': 'Bearer {}'}}",
        "def f(a, token='{}'): ...",
        "os.environ['WANDB_API_KEY'] = '{}'",
        "os.getenv('HF_TOKEN', '{}')",
        "URL = 'postgresql://me:{}@db/x'",
        "x = 1  # sk-{0}{0}",
    ],
)
def test_a_credential_in_code_is_masked(line):
    old, new = (line.format(key).encode() for key in (KEY, KEY[::-1]))
    assert KEY.encode() not in without_credentials("a.py", old)
    assert code_hash("a.py", old) == code_hash("a.py", new)
    assert code_hash("a.py", old) == code_hash("a.py", without_credentials("a.py", old))


@pytest.mark.parametrize(
    "line", ["SECRET = 'apple{}'", "pad_token = '<p{}>'", "password_length = 1{}"]
)
def test_an_ordinary_value_in_code_is_not(line):
    assert len({code_hash("a.py", line.format(n).encode()) for n in (1, 2)}) == 2


def test_the_users_commit_and_dirty_state_are_recorded():
    def git(*words):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *who, *words], text=True).strip()

    def state():
        runtime = zoo.inspect(train().agent)["runtime"]
        return runtime["workspace_commit"], runtime["workspace_dirty"]

    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")
    commit = git("rev-parse", "HEAD")
    assert state() == state() == (commit, False)  # the first run's files do not make it dirty
    edit("rewards.py", "0.1", "0.2")
    assert state() == (commit, True)


def test_an_ordinary_argument_named_secret_decides_behaviour_and_identity():
    plain, four = train(resume=True), train(resume=True, env_kwargs={"secret_length": 4})
    sixty = train(resume=True, env_kwargs={"secret_length": 60})
    assert len({plain.run, four.run, sixty.run}) == 3
    assert "spec.env_kwargs.secret_length" in [c.key for c in zoo.diff(four.run, sixty.run)]
    own, without = (
        call(zoo.evaluate, four.agent, episodes=1, env_kwargs=given).mean_reward
        for given in (None, {"secret_length": 0})
    )
    assert own - without == pytest.approx(4 * 8)


def test_a_masked_credential_comes_from_the_run_or_is_asked_for():
    result = train(env_kwargs={"api_key": KEY})
    true = call(zoo.evaluate, result.run, episodes=1).rewards
    alone = result.agent.rename("alone")
    with pytest.raises(zoo.BadInput, match="--env-kwargs api_key:VALUE"):
        call(zoo.evaluate, alone)
    assert call(zoo.evaluate, alone, episodes=1, env_kwargs={"api_key": "new"}).rewards == true
    assert call(zoo.evaluate, alone, episodes=1, env_kwargs={"api_key": None}).rewards != true


def test_an_opponent_that_the_env_loads_is_an_input():
    opponent = train_stock(log_folder="runs/opponents").agent
    edit("walk.py", "HERE =", f"import zoo\nOPPONENT = zoo.load({str(opponent)!r})\nHERE =")
    assert "runs/opponents/ppo/CartPole-v1_1/agent/policy.safetensors" in files_of(train())
