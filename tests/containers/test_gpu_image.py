"""The CUDA branch on the CUDA wheels, up to the point where torch asks for the driver.

No container here is given a GPU, so these tests behave alike on machines with and without one.
"""

import json
import os
from pathlib import Path

import pytest

import zoo
from zoo.runtime import numerics
from zoo.runtime.gpu import MINIMUM_DRIVER, NEWEST_CAPABILITY, OLDEST_CAPABILITY
from zoo.runtime.launcher import run_in_container
from zoo.spec.families import FAMILIES
from zoo.spec.workspace import Workspace

pytestmark = pytest.mark.gpu_image

# Only torch's answers about the hardware are replaced. Past the driver, a run builds its optimiser:
# any but Adam and RMSprop makes torch import its compiler, and so Triton.
TRAIN_ON_CUDA = """
import json, sys, torch, zoo
vars(torch.cuda).update(
    is_available=lambda: True, device_count=lambda: 1, get_device_capability=lambda index: (8, 6)
)
for env, policy in json.loads(sys.argv[1]):
    values = {"policy": policy, "n_envs": 1}
    try:
        zoo.train("ppo", env, hyperparams=values, device="cuda", mlflow=False)
    except zoo.ZooError as error:
        print("RESULT", json.dumps(str(error)), flush=True)
torch.optim.SGD([torch.nn.Parameter(torch.ones(1))]).step()
assert "triton" in sys.modules
"""
IMPORT_IN_ORDER = """
import importlib, os, sys
import zoo.engine
for name in sys.argv[1:]:
    importlib.import_module(name)

import numba, triton, triton.language
from triton.backends.compiler import GPUTarget

@triton.jit
def double(pointer):
    triton.language.store(pointer, 2 * triton.language.load(pointer))

source = triton.compiler.ASTSource(double, {"pointer": "*fp32"})
assert triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["cubin"]
assert numba.njit(lambda x: x + 1)(1) == 2
if os.environ["MUJOCO_GL"] == "osmesa":
    import gymnasium
    with gymnasium.make("Hopper-v5", render_mode="rgb_array") as env:
        env.reset()
        assert env.render().std() > 5
"""


@pytest.fixture(autouse=True)
def engine():
    if not os.environ.get("DOCKER_HOST"):
        pytest.fail("Name the engine that the container tests may use in DOCKER_HOST.")


def in_image(script, *arguments, exit_code=0, **env):
    """The values that `script` prints as JSON after the word RESULT."""
    Path("script.py").write_text(script)
    lines = []
    ended = run_in_container(
        ["script.py", *arguments],
        runtime="docker-gpu",
        workspace=Workspace.find(),
        stdin=b"",
        on_line=lines.append,
        env=numerics.environment("native", {}) | env,
    )
    assert ended.code == exit_code
    return [json.loads(line.split(b"RESULT")[1]) for line in lines if b"RESULT" in line]


def errors_of_cuda_runs(families, first_lines="", **env):
    jobs = [
        (family.example_env, "MultiInputPolicy" if family.reports_success else "MlpPolicy")
        for family in families
    ]
    errors = in_image(first_lines + TRAIN_ON_CUDA, json.dumps(jobs), **env)
    return dict(zip((family.name for family in families), errors, strict=True))


@pytest.mark.parametrize("first", ["the simulators", "Triton"])
def test_every_family_reaches_the_driver(first):
    modules = ", ".join(family.module for family in FAMILIES) if first != "Triton" else "triton"
    for name, error in errors_of_cuda_runs(FAMILIES, f"import {modules}\n").items():
        assert "Found no NVIDIA driver" in error, name


@pytest.mark.parametrize("backend", ["glfw", "disable"])
def test_mujoco_reaches_the_driver_with_other_rendering_backends(backend):
    families = [family for family in FAMILIES if "mujoco" in family.distributions]
    for name, error in errors_of_cuda_runs(families, MUJOCO_GL=backend).items():
        assert "Found no NVIDIA driver" in error, name


@pytest.mark.parametrize("order", ["mujoco triton numba", "triton numba mujoco"])
def test_osmesa_triton_and_numba_each_use_their_own_llvm(order):
    assert in_image(IMPORT_IN_ORDER, *order.split()) == []


def test_without_sb3_zoo_that_order_still_segfaults():
    """Once this fails, zoo/engine/compat/triton.py can go."""
    assert in_image("import mujoco, triton", exit_code=139) == []


def test_without_a_gpu_the_error_gives_torch_s_reason():
    script = (
        "import json, zoo\ntry: zoo.train('tqc', 'FetchPush-v1', device='cuda', mlflow=False)\n"
    )
    (error,) = in_image(script + "except zoo.BadInput as e: print('RESULT', json.dumps(str(e)))")
    assert "torch finds no GPU (Found no NVIDIA driver on your system)" in error


def test_the_preflight_limits_are_those_of_the_wheels():
    script = (
        "import json, torch\n"
        "print('RESULT', json.dumps([torch.version.cuda, torch._C._cuda_getArchFlags()]))"
    )
    ((cuda, flags),) = in_image(script)
    capabilities = [int(flag.removeprefix("sm_")) / 10 for flag in flags.split()]
    assert (min(capabilities), max(capabilities)) == (OLDEST_CAPABILITY, NEWEST_CAPABILITY)
    assert (cuda.partition(".")[0], MINIMUM_DRIVER) == ("13", 580)


def test_fetch_trains_on_the_cpu_with_an_optimiser_that_imports_triton():
    values = {"net_arch": [16], "optimizer_class": "torch.optim.SGD"}
    result = zoo.train(
        "tqc",
        "FetchPush-v1",
        hyperparams={"policy_kwargs": values, "batch_size": 16, "buffer_size": 200},
        n_timesteps=110,
        runtime="docker-gpu",
        device="cpu",
        mlflow=False,
    )
    assert zoo.inspect(result.agent)["runtime"]["kind"] == "docker-gpu"
