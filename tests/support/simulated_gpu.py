"""A second torch device that computes on the CPU, and that sb3-zoo and SB3 take for `cuda`.

As CUDA does, it refuses to mix its tensors with the CPU's or to give them to NumPy, and it has a
random number generator of its own. It shows where tensors are, and nothing about CUDA's kernels.
torch cannot unregister a device, so `install` needs a process of its own.
"""

import ctypes
import sys

import sb3_contrib  # noqa: F401  (its modules are patched below)
import torch
from stable_baselines3.common.utils import get_device
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "Simulated GPU"
DEVICE = torch.device("privateuseone:0")

aten = torch.ops.aten
_CPU_KERNELS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_MAY_MIX_DEVICES = (aten.copy_.default, aten._has_compatible_shallow_copy_type.default)
_TAKE_CPU_INDICES = (aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default)
_DLPACK_CPU, _DLPACK_EXTENSION = 1, 12
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_generator = torch.Generator()
_kernels = torch.library.Library("aten", "IMPL")


def _relabelled(tensor, device_type):
    """The same memory under another device: a DLTensor has its device after its data pointer."""
    capsule = torch._C._to_dlpack(tensor)
    device = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor") + 8)
    device[:] = device_type, 0
    return torch._C._from_dlpack(capsule)


def _on_cpu(tensor):
    return tensor if tensor.is_cpu else _relabelled(tensor, _DLPACK_CPU)


def _on_device(tensor):
    return _relabelled(tensor, _DLPACK_EXTENSION)


def _swap_generators():
    state = torch.get_rng_state()
    torch.set_rng_state(_generator.get_state())
    _generator.set_state(state)


class _RunsOnCpu(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        target = kwargs.get("device")
        to_device = target is not None and target.type == DEVICE.type
        has_ours = any(tensor.device == DEVICE for tensor in tensors)
        if not (has_ours or to_device) or op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        if has_ours and op not in _MAY_MIX_DEVICES:
            checked = [args[0], *args[2:3]] if op in _TAKE_CPU_INDICES else tensors
            if any(tensor.is_cpu and tensor.ndim for tensor in checked):
                raise RuntimeError(f"Expected all tensors to be on the same device, in {op}")
        cpu_args, cpu_kwargs = tree_map_only(torch.Tensor, _on_cpu, (args, kwargs))
        if to_device:
            cpu_kwargs["device"] = torch.device("cpu")
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        if is_random:
            _swap_generators()
        result = op(*cpu_args, **cpu_kwargs)
        if is_random:
            _swap_generators()
        if cpu_args and result is cpu_args[0]:
            return args[0]
        if "out" in kwargs:
            return kwargs["out"]
        if target is not None and not to_device:
            return result
        return tree_map_only(torch.Tensor, _on_device, result)


def _register_kernels():
    """Views, and what torch calls with dispatch modes turned off, as in `torch.tensor`."""

    def empty_strided(size, stride, *, dtype=None, **_):
        return _on_device(torch.empty_strided(size, stride, dtype=dtype))

    def empty(size, *, dtype=None, memory_format=None, **_):
        return _on_device(torch.empty(size, dtype=dtype, memory_format=memory_format))

    def copy_from(source, destination, non_blocking=False):
        _on_cpu(destination).copy_(_on_cpu(source))
        return destination

    kernels = {
        "empty_strided": empty_strided,
        "empty.memory_format": empty,
        "_copy_from": copy_from,
        "_has_compatible_shallow_copy_type": lambda *_: True,  # `Module.to` keeps its parameters
    }
    for name in ("as_strided", "view", "_reshape_alias", "unfold"):
        op = getattr(aten, name).default
        kernels[name] = lambda *args, op=op: op.redispatch(_CPU_KERNELS, *args)
    for name, kernel in kernels.items():
        _kernels.impl(name, kernel, "PrivateUse1")


def _pose_as_cuda():
    def device_for(device="auto"):
        return DEVICE if str(device).startswith(("cuda", "auto")) else torch.device(device)

    for name, module in list(sys.modules.items()):
        is_sb3 = name.startswith(("stable_baselines3", "sb3_contrib"))
        if is_sb3 and vars(module).get("get_device") is get_device:
            module.get_device = device_for
    torch.version.cuda = "simulated"
    vars(torch.cuda).update(
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: 1,
        get_device_name=lambda device=None: NAME,
        get_device_capability=lambda device=None: (8, 6),
        get_arch_list=lambda: ["sm_75", "sm_86"],
        manual_seed_all=lambda seed: _generator.manual_seed(seed + 1),
        get_rng_state=lambda device=0: _generator.get_state(),
        get_rng_state_all=lambda: [_generator.get_state()],
        set_rng_state=lambda state, device=0: _generator.set_state(state),
    )


def _deep_copy(tensor, memo, stock=torch.Tensor.__deepcopy__):
    """torch's own would allocate storage directly, and this device has no allocator."""
    if tensor.is_cpu or not tensor.is_leaf:
        return stock(tensor, memo)
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def install():
    _setup_privateuseone_for_python_backend("simulated")
    _register_kernels()
    _pose_as_cuda()
    torch.autograd.set_multithreading_enabled(False)
    # torch's own LSTM would call a fused cell that has no CPU kernel.
    torch._VF.lstm = torch._decomp.decompositions.lstm_impl
    torch.Tensor.__deepcopy__ = _deep_copy
    _RunsOnCpu().__enter__()
