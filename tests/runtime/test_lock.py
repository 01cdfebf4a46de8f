import re
import tomllib
from importlib import metadata

import pytest
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from zoo.runtime.context import PACKAGE
from zoo.runtime.lock import Drift, lock_drift, lock_hash, pins, read_lock
from zoo.spec.families import FAMILIES

PROJECT = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())
EXTRAS = PROJECT["project"]["optional-dependencies"]
HOST_ONLY = PROJECT["dependency-groups"]["host"]
HOST_EXTRAS = ("minari", "mysql", "postgres", "ray", "wandb")
IMAGE_EXTRAS = sorted(EXTRAS.keys() - {"all", *HOST_EXTRAS})
IMAGE = {"sys_platform": "linux", "platform_machine": "x86_64", "python_full_version": "3.11.2"}


def locked(name, **platform):
    return {
        pin.name: pin.version
        for pin in pins(read_lock(name))
        if not pin.marker or Marker(pin.marker).evaluate({**IMAGE, **platform})
    }


@pytest.mark.parametrize("name", ["cpu", "gpu", "dev", "installer"])
def test_every_entry_is_pinned_by_hash_with_no_address(name):
    lock = read_lock(name)
    entries = re.findall(r"^[^#\s].*\n(?: +--hash=sha256:[0-9a-f]{64}.*\n)*", lock, re.MULTILINE)
    assert len(entries) == len(pins(lock)) > 0
    assert all("--hash" in entry for entry in entries)
    assert "://" not in lock


@pytest.mark.parametrize(
    ("name", "requirements"),
    [
        ("cpu", [text for text in PROJECT["project"]["dependencies"] if text not in HOST_ONLY]),
        ("dev", HOST_ONLY),
        ("cpu", [text for extra in IMAGE_EXTRAS for text in EXTRAS[extra]]),
        ("dev", [text for extra in HOST_EXTRAS for text in EXTRAS[extra]]),
        ("dev", PROJECT["dependency-groups"]["dev"]),
    ],
)
def test_the_locks_are_up_to_date_with_pyproject(name, requirements):
    versions = locked(name)
    for requirement in map(Requirement, requirements):
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier


def test_each_family_is_installed_by_its_extra():
    for family in FAMILIES:
        texts = [*PROJECT["project"]["dependencies"], *EXTRAS.get(family.extra, ())]
        names = {canonicalize_name(Requirement(text).name) for text in texts}
        assert names >= set(family.distributions), family.name


def test_the_two_images_differ_only_in_torch_and_cuda():
    cpu, gpu = locked("cpu"), locked("gpu")
    assert cpu.pop("torch") == gpu.pop("torch") + "+cpu"
    assert cpu == {
        name: version
        for name, version in gpu.items()
        if not name.startswith(("nvidia-", "cuda-", "triton"))
    }


@pytest.mark.parametrize(
    ("platform", "left_out"),
    [
        ({"python_full_version": "3.13.0"}, {"PyBullet", "Panda"}),
        ({"sys_platform": "darwin", "platform_machine": "arm64"}, {"PyBullet", "Panda"}),
        ({"platform_machine": "aarch64"}, {"PyBullet", "Panda", "Box2D"}),
    ],
)
def test_other_platforms_leave_out_the_families_without_wheels(platform, left_out):
    names = locked("cpu", **platform).keys()
    assert "torch" in names
    assert {f.name for f in FAMILIES if not names >= set(f.distributions)} == left_out


def test_drift_lists_what_is_missing_or_different_on_this_platform():
    installed = metadata.version("pytest")
    lock = (
        f"pytest=={installed} \\\n    --hash=sha256:00\n"
        "msgspec==0.0.1 ; python_version >= '3' \\\n    --hash=sha256:00\n"
        "absent==1.0\n"
        "elsewhere==1.0 ; sys_platform == 'plan9'\n"
    )
    assert lock_drift(lock) == [
        Drift("msgspec", "0.0.1", metadata.version("msgspec")),
        Drift("absent", "1.0", None),
    ]


def test_the_lock_hash_follows_the_versions_alone():
    lock = "a==1 \\\n    --hash=sha256:00\n"
    assert lock_hash(lock) == lock_hash("# note\n" + lock + "    --hash=sha256:11\n")
    assert lock_hash(lock) != lock_hash(lock.replace("==1", "==2"))
