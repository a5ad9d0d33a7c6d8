# SPDX-License-Identifier: MIT
"""Under torchrun: trains in each of PyTorch's parallel ways, on gloo and on shmemdev, and compares.

It does not import shmemdev, as a program need not.
"""
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

WIDTH, BATCH, STEPS = 96, 8, 5


def make_model(layers=2):
    torch.manual_seed(0)
    return nn.Sequential(*(part for _ in range(layers)
                           for part in (nn.Linear(WIDTH, WIDTH), nn.Tanh())))


def train(model, seed, step=None):
    """Returns the parameters, which must have moved."""
    def whole():
        return [(p.full_tensor() if isinstance(p, DTensor) else p).detach().clone()
                for p in model.parameters()]

    optimizer, before = torch.optim.SGD(model.parameters(), 0.5), whole()
    dice = torch.Generator().manual_seed(seed)
    for _ in range(STEPS):
        inputs, targets = torch.randn(2, BATCH, WIDTH, generator=dice)
        optimizer.zero_grad()
        if step:
            step(inputs, targets)
        else:
            nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()
    assert all((old - new).abs().max() > 1e-4 for old, new in zip(before, whole()))
    return whole()


def data_parallel(group):
    model = nn.parallel.DistributedDataParallel(make_model(), process_group=group,
                                                bucket_cap_mb=0.02)
    return train(model, group.rank())


def fully_sharded(group):
    model, mesh = make_model(), DeviceMesh.from_group(group, "cpu")
    for part in model[0], model[2], model:
        fully_shard(part, mesh=mesh)
    return train(model, group.rank())


def split_layers(mesh):
    return parallelize_module(make_model(), mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})


def tensor_parallel(group):
    return train(split_layers(DeviceMesh.from_group(group, "cpu")), 0)


def on_a_mesh(group):
    backend = dist.get_backend(group)
    mesh = init_device_mesh("cpu", (group.size() // 2, 2), mesh_dim_names=("data", "tensor"),
                            backend_override={"data": backend, "tensor": backend})
    assert dist.get_backend(mesh["tensor"].get_group()) == backend
    model = fully_shard(split_layers(mesh["tensor"]), mesh=mesh["data"])
    return train(model, mesh["data"].get_local_rank())


def pipeline(group):
    rank, size = group.rank(), group.size()
    part = make_model(size)[2 * rank:2 * rank + 2]
    stage = PipelineStage(part, rank, size, torch.device("cpu"), group=group)
    schedule = Schedule1F1B(stage, 4, nn.functional.mse_loss)
    return train(part, 0, lambda inputs, targets: schedule.step(
        *[inputs] * (rank == 0), target=targets if rank == size - 1 else None))


dist.init_process_group("shmemdev")
gloo = dist.new_group(backend="gloo")
for way in data_parallel, fully_sharded, tensor_parallel, on_a_mesh, pipeline:
    torch.testing.assert_close(way(dist.group.WORLD), way(gloo), rtol=1e-5, atol=1e-6)
    if dist.get_rank() == 0:
        print(f"{way.__name__} agrees with gloo")
dist.barrier()
