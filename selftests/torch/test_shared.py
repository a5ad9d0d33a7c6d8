# SPDX-License-Identifier: MIT
"""Tensors in shared memory, and torch.distributed._symmetric_memory."""
import os
import signal

import pytest
import shmemdev
import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem
from ranks import on_ranks


@on_ranks(2)
def test_a_rank_allocates_alone_and_keeps_its_tensors(rank, size):
    extra = [shmemdev.empty(1000 * i) for i in range(5 * rank)]
    tensor = shmemdev.empty(300, 1000, dtype=torch.bfloat16).fill_(rank + 1)
    del extra
    dist.all_reduce(tensor[100:])
    assert shmemdev.is_shared(tensor[100:]) and not shmemdev.is_shared(tensor.clone())
    with pytest.raises(torch.OutOfMemoryError, match="no room for 4503599627370496 bytes"):
        shmemdev.empty(1 << 50)
    dist.barrier()
    dist.destroy_process_group()
    assert tensor[:100].eq(rank + 1).all() and tensor[100:].eq(3).all()
    with pytest.raises(RuntimeError, match="needs a process group"):
        shmemdev.empty(1)


@on_ranks(1, 2, 4)
def test_ranks_write_to_each_other_and_signal(rank, size):
    tensor = symm_mem.empty(1000, dtype=torch.int64)
    handle = symm_mem.rendezvous(tensor, dist.group.WORLD)
    after, before = (rank + 1) % size, (rank - 1) % size
    assert (handle.rank, handle.world_size, handle.buffer_size) == (rank, size, 8000)
    assert symm_mem.rendezvous(tensor, dist.group.WORLD) is handle
    assert not handle.get_signal_pad(after).view(torch.int32).any()
    for turn in range(200):
        handle.get_buffer(after, (1000,), torch.int64).fill_(turn * size + rank)
        handle.put_signal(after, channel=1)
        handle.wait_signal(before, channel=1)
        assert tensor.eq(turn * size + before).all()
        handle.barrier()


@on_ranks(3)
def test_a_subgroup_meets_on_the_same_memory(rank, size):
    pair, tensor = dist.new_group([0, 2]), symm_mem.empty(4).fill_(rank)
    if rank != 1:
        handle = symm_mem.rendezvous(tensor, pair)
        assert handle.get_buffer(1 - handle.rank, (4,), torch.float32).eq(2 - rank).all()
        with pytest.raises(dist.DistBackendError, match="has not signalled on channel 3"):
            handle.wait_signal(1 - handle.rank, channel=3, timeout_ms=50)
        with pytest.raises(RuntimeError, match="channel 100000 is out of range"):
            handle.barrier(channel=100000)
    dist.barrier()


@on_ranks(2)
def test_sizes_that_differ_are_raised(rank, size):
    with pytest.raises(dist.DistBackendError, match="rank 0 has 16 bytes .* rank 1 has 20"):
        symm_mem.rendezvous(symm_mem.empty(4 + rank), dist.group.WORLD)


@on_ranks(2, codes={1: -signal.SIGKILL})
def test_a_death_ends_the_wait_for_a_signal(rank, size):
    handle = symm_mem.rendezvous(symm_mem.empty(4), dist.group.WORLD)
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(dist.DistBackendError, match="PE 1 .*has died"):
        handle.barrier()


@on_ranks(2)
def test_a_buffer_lasts_while_another_rank_has_its_handle(rank, size):
    tensor = symm_mem.empty(1000).fill_(rank)
    handle = symm_mem.rendezvous(tensor, dist.group.WORLD)
    address = tensor.data_ptr()
    if rank == 1:
        del tensor, handle
        assert symm_mem.empty(1000).fill_(7).data_ptr() != address
    dist.barrier()
    if rank == 0:
        assert handle.get_buffer(1, (1000,), torch.float32).eq(1).all()
        del tensor, handle
    dist.barrier()
    assert symm_mem.empty(1000).data_ptr() == address
