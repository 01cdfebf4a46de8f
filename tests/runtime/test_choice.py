import logging

import pytest

from tests.support.fake_docker import WORKING_ENGINE, fake_machine
from zoo.errors import BadInput
from zoo.runtime.choice import choose_runtime

STOPPED_ENGINE = {"ServerVersion": "", "ServerErrors": ["Cannot connect to the Docker daemon"]}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.delenv("ZOO_RUNTIME", raising=False)
    return lambda **parts: monkeypatch.setenv("PATH", fake_machine(tmp_path / "bin", **parts))


@pytest.mark.parametrize(
    ("requested", "chosen"),
    [(None, "docker-cpu"), ("auto", "docker-cpu"), ("docker-gpu", "docker-gpu"), ("host", "host")],
)
def test_with_an_engine(machine, requested, chosen):
    machine(engine=WORKING_ENGINE)
    assert choose_runtime(requested) == chosen


@pytest.mark.parametrize("engine", [None, STOPPED_ENGINE])
def test_auto_falls_back_with_one_notice(machine, caplog, engine):
    machine(engine=engine)
    with caplog.at_level(logging.INFO, logger="zoo"):
        assert choose_runtime(None) == "host"
    [notice] = caplog.messages
    assert "runs on the host" in notice


@pytest.mark.parametrize(
    ("engine", "cause"), [(None, "is not installed"), (STOPPED_ENGINE, "Cannot connect")]
)
@pytest.mark.parametrize("runtime", ["docker-cpu", "docker-gpu"])
def test_a_named_docker_runtime_never_falls_back(machine, runtime, engine, cause):
    machine(engine=engine)
    with pytest.raises(BadInput, match=f"{cause}.*--runtime host"):
        choose_runtime(runtime)


def test_the_flag_outranks_the_variable(machine, monkeypatch):
    machine(engine=WORKING_ENGINE)
    monkeypatch.setenv("ZOO_RUNTIME", "docker-gpu")
    assert (choose_runtime(None), choose_runtime("host")) == ("docker-gpu", "host")


def test_a_misspelt_variable_is_named(machine, monkeypatch):
    machine()
    monkeypatch.setenv("ZOO_RUNTIME", "docker_cpu")
    with pytest.raises(BadInput, match=r"ZOO_RUNTIME.*Did you mean docker-cpu"):
        choose_runtime(None)


def test_the_image_never_starts_another_container(machine, monkeypatch):
    machine(engine=WORKING_ENGINE)
    monkeypatch.setenv("ZOO_IMAGE_BASE", "debian")
    assert choose_runtime("docker-gpu") == "host"
