"""What Peakscope asks of PyTorch and JAX. Neither is imported for a program that does not use it."""

import gc
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _native


def torch_with_cuda() -> Any:
    """PyTorch, if the program has imported it and it has a GPU."""
    torch = sys.modules.get("torch")
    return torch if torch is not None and torch.cuda.is_available() else None


def is_distributed() -> bool:
    distributed = sys.modules.get("torch.distributed")
    return distributed is not None and distributed.is_available() and distributed.is_initialized()


def rank() -> int | None:
    if is_distributed():
        return int(sys.modules["torch.distributed"].get_rank())
    return number if (number := _native.launcher_rank()) >= 0 else None


def leaves(value: object) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(part)
    else:
        yield value


def wait_for(value: object) -> None:
    """Returns when the devices have computed `value`."""
    if (jax := sys.modules.get("jax")) is not None:
        jax.block_until_ready(value)
    if (torch := sys.modules.get("torch")) is not None and torch.cuda.is_initialized():
        gpus = {leaf.device for leaf in leaves(value) if isinstance(leaf, torch.Tensor) and leaf.is_cuda}
        for gpu in gpus or [None]:
            torch.cuda.synchronize(gpu)


def to_host(value: Any) -> Any:
    """The same structure, with JAX's arrays as NumPy's and PyTorch's tensors on the CPU."""
    if (jax := sys.modules.get("jax")) is not None and any(isinstance(x, jax.Array) for x in jax.tree.leaves(value)):
        value = jax.device_get(value)
    if (torch := sys.modules.get("torch")) is not None:
        value = torch.utils._pytree.tree_map_only(torch.Tensor, torch.Tensor.cpu, value)
    return value


def clear_caches() -> None:
    gc.collect()
    if (torch := torch_with_cuda()) is not None:
        torch.cuda.empty_cache()


def bytes_of(tensors: Iterable[Any]) -> int:
    """By their real types. A tensor that occurs twice counts once, and a sharded one by this rank's part."""
    local = (getattr(tensor, "_local_tensor", tensor) for tensor in {id(t): t for t in tensors}.values())
    return sum(tensor.numel() * tensor.element_size() for tensor in local)
