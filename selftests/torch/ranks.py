# SPDX-License-Identifier: MIT
"""Runs a function on several ranks, each a fork of the test.

HOSTS=node1,node2 deals the ranks, in turn, to those network namespaces.
"""
import ctypes
import datetime
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import torch
import torch.distributed as dist

FORK = multiprocessing.get_context("fork")
SEED = int(os.environ.get("SEED", 1))
SLOW = int(os.environ.get("SLOW", 1))
HOSTS = os.environ["HOSTS"].split(",") if "HOSTS" in os.environ else []


def _be_rank(rank, size, function, folder, options):
    if HOSTS:
        with open(f"/run/netns/{HOSTS[rank % len(HOSTS)]}") as namespace:
            assert not ctypes.CDLL(None).setns(namespace.fileno(), 0)
    torch.set_num_threads(1)
    try:
        dist.init_process_group(init_method=f"file://{folder}/store", rank=rank, world_size=size,
                                **options)
        function(rank, size)
        if dist.is_initialized():
            dist.destroy_process_group()
    except BaseException:
        print(f"rank {rank} of {size}, SEED={SEED}: {traceback.format_exc()}", file=sys.stderr)
        sys.exit(1)


def reap(process):
    """A fork ends with no exit handler, and so leaves a file of LLVM's OpenMP behind."""
    process.kill()
    process.join()
    Path(f"/dev/shm/__KMP_REGISTERED_LIB_{process.pid}_{os.getuid()}").unlink(missing_ok=True)


def launch(size, function, backend="shmemdev", timeout=30 * SLOW, codes=None):
    """`codes` gives the exit code of each rank that is not to end with 0."""
    options = {"backend": backend, "timeout": datetime.timedelta(seconds=timeout)}
    with tempfile.TemporaryDirectory() as folder:
        ranks = [FORK.Process(target=_be_rank, args=(rank, size, function, folder, options))
                 for rank in range(size)]
        end = time.monotonic() + 120 * SLOW
        for process in ranks:
            process.start()
        for process in ranks:
            process.join(max(0, end - time.monotonic()))
            reap(process)
    assert [p.exitcode for p in ranks] == [(codes or {}).get(rank, 0) for rank in range(size)]


def on_ranks(*sizes, **options):
    """Makes a test of a function of (rank, size)."""
    def decorate(function):
        def test():
            for size in sizes:
                launch(size, function, **options)
        return test
    return decorate
