# SPDX-License-Identifier: MIT
"""The "shmemdev" backend of torch.distributed, and tensors in shared memory.

PyTorch finds the backend by itself, so only a program that calls empty() has to import this.
"""
import atexit
import importlib.metadata
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

__all__ = ["empty", "is_shared", "register"]

NAME = "shmemdev"


def _require_our_pytorch() -> None:
    """With another release, loading the extension would fail on a symbol's name, or crash."""
    wanted = (importlib.metadata.requires(NAME) or [""])[0].removeprefix("torch==").rstrip("*")
    if not torch.__version__.startswith(wanted):
        raise ImportError(f"shmemdev was built for PyTorch {wanted}x, and this is "
                          f"{torch.__version__}; build and install it again")


_require_our_pytorch()

from . import _C  # type: ignore[attr-defined]  # noqa: E402


def _create(options: Any, backend_options: object) -> Any:
    return _C.Backend(options.store, options.group_rank, options.group_size, options.timeout)


def register() -> None:
    """Makes the backend known to torch.distributed. Importing the package does that too."""
    dist.Backend.register_backend(NAME, _create, extended_api=True, devices=["cpu"])


def empty(*size: int | Sequence[int], dtype: torch.dtype | None = None,
          group: dist.ProcessGroup | None = None) -> torch.Tensor:
    """Like torch.empty(), but the other ranks of this host can reach the tensor.

    A collective in which every rank passes such tensors copies nothing on the way. This is no
    collective itself: each rank allocates, and frees, when it likes.

    The tensor serves in `group` and in every group of some of its ranks. By default that is the
    oldest group that has this backend.
    """
    shape = torch.empty(*size, device="meta").shape
    backend = group._get_backend(torch.device("cpu")) if group else None
    tensor: torch.Tensor = _C.empty(shape, dtype or torch.get_default_dtype(), backend)
    return tensor


def is_shared(tensor: torch.Tensor) -> bool:
    """Whether the tensor's memory is from empty(), or from PyTorch's symmetric memory."""
    return bool(_C.is_shared(tensor))


register()
atexit.register(_C.retire_all)
