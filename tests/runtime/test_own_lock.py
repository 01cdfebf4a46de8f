import hashlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.package_index import add_wheel, package_index
from zoo import BadInput
from zoo.api.images import image_tag
from zoo.runtime import sources
from zoo.runtime.context import BuildContext
from zoo.runtime.lock import lock_hash, pins, read_lock
from zoo.spec.requirements import Requirements, read_requirements
from zoo.spec.workspace import Workspace

WANTED, LOCK = Path("zoo-requirements.txt"), Path("zoo-requirements.lock")


@pytest.fixture
def index(monkeypatch, tmp_path):
    with package_index(monkeypatch, tmp_path) as folder:
        [msgspec] = [pin for pin in pins(read_lock("cpu")) if pin.name == "msgspec"]
        for version in ("0.1", msgspec.version, "99"):
            add_wheel(folder, "msgspec", version)
        add_wheel(folder, "gears", "1.0", requires=["msgspec", "torch"])
        add_wheel(folder, "robot", "2.0", requires=["gears"])
        yield folder


def locked():
    return {pin.name: pin.version for pin in pins(LOCK.read_text())}


def test_the_lock_has_what_the_image_lacks_and_gives_another_tag(index):
    plain = BuildContext.current("cpu")
    WANTED.write_text("robot>=2  # the simulator\n")
    tag, derived = image_tag(Workspace.find()), BuildContext.current("cpu")
    assert locked() == {"gears": "1.0", "robot": "2.0"}
    wheel = next(index.glob("robot/*.whl")).read_bytes()
    assert f"--hash=sha256:{hashlib.sha256(wheel).hexdigest()}" in LOCK.read_text()
    assert tag == derived.tag != plain.tag and lock_hash(derived.lock) != lock_hash(plain.lock)
    assert derived.without_source() == plain.without_source()
    Path("kept.tar.gz").write_bytes(sources.pack(derived))
    assert sources.unpack(Path("kept.tar.gz"), "cpu").tag == tag
    WANTED.write_text("")
    assert image_tag(Workspace.find()) == plain.tag


def test_locked_versions_stay_until_the_lock_is_removed(index):
    WANTED.write_text("robot\n")
    tag = image_tag(Workspace.find())
    add_wheel(index, "robot", "3.0")
    LOCK.write_bytes(LOCK.read_bytes().replace(b"\n", b"\r\n"))
    WANTED.write_bytes("robot\r\ngears\r\n".encode("utf-16"))
    assert image_tag(Workspace.find()) == tag
    LOCK.unlink()
    assert image_tag(Workspace.find()) != tag and locked()["robot"] == "3.0"


def test_a_projects_own_requirements_are_locked_and_the_project_is_not(index):
    Path("my envs").mkdir()
    project = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["{}", "sb3-zoo"]\n'
    WANTED.write_text("./my envs\n")
    for needed, expected in (("gears", {"gears"}), ("robot", {"gears", "robot"})):
        Path("my envs/pyproject.toml").write_text(project.format(needed))
        image_tag(Workspace.find())
        assert locked().keys() == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("msgspec<0.2", "(?s)cannot be locked beside the image's own packages.*msgspec"),
        ("robbot", "(?s)cannot be locked.*robbot"),
        ("../nowhere", "line 1: '../nowhere' is not a folder"),
        ("--index-url http://me:hunter22@127.0.0.1/", "name an index in PIP_INDEX_URL"),
        ("robot @ git+http://127.0.0.1/robot", "Clone a repository"),
    ],
)
def test_what_cannot_be_locked_says_why_and_leaves_no_lock(index, line, message):
    WANTED.write_text(line)
    with pytest.raises(BadInput, match=message) as refusal:
        image_tag(Workspace.find())
    assert not LOCK.exists() and "hunter22" not in str(refusal.value)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab1.-e/ =<>[];@#'\n\0", max_size=20))
def test_any_requirements_file_is_read_or_refused(text):
    WANTED.write_text(text)
    try:
        read = read_requirements(Workspace.find())
    except BadInput as error:
        assert "zoo-requirements.txt, line" in str(error)
    else:
        WANTED.write_text("\n".join([*read.packages, *map(str, read.folders)]))
        assert read_requirements(Workspace.find()) == Requirements(read.packages, read.folders)
