import logging

import pytest

from tests.support.fake_docker import WORKING_ENGINE, fake_machine
from zoo.errors import BadInput
from zoo.runtime import docker
from zoo.runtime.choice import choose_runtime
from zoo.runtime.launcher import security_options

STOPPED_ENGINE = {"ServerVersion": "", "ServerErrors": ["Cannot connect to the Docker daemon"]}
SNAP = {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}
ARM = {"Architecture": "aarch64"}
SELINUX = {"SecurityOptions": ["name=seccomp,profile=builtin", "name=selinux"]}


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


@pytest.mark.parametrize(
    ("answers", "emulator", "obstacle"),
    [
        (SNAP, None, "snap"),
        (ARM, None, "no emulator"),
        (ARM, "disabled", "no emulator"),
        (ARM, "enabled", None),
        (ARM | {"OperatingSystem": "Docker Desktop"}, None, None),
        (SELINUX, None, None),
    ],
)
def test_auto_says_why_it_leaves_an_engine_that_cannot_run_the_image(
    machine, monkeypatch, tmp_path, caplog, answers, emulator, obstacle
):
    machine(engine=WORKING_ENGINE | answers)
    monkeypatch.setattr(docker, "_EMULATORS", tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    if emulator:
        (tmp_path / "qemu-x86_64").write_text(f"{emulator}\ninterpreter /usr/bin/qemu-x86_64\n")
    assert choose_runtime(None) == ("host" if obstacle else "docker-cpu")
    assert obstacle in caplog.text if obstacle else not caplog.text
    assert choose_runtime("docker-cpu") == "docker-cpu"


@pytest.mark.parametrize(
    ("answers", "options"),
    [({}, ["no-new-privileges"]), (SNAP, []), (SELINUX, ["no-new-privileges", "label=disable"])],
)
def test_a_container_gets_the_security_options_that_its_engine_can_take(machine, answers, options):
    machine(engine=WORKING_ENGINE | answers)
    assert security_options(docker.find_engine()) == [f"--security-opt={o}" for o in options]
