# SPDX-License-Identifier: MIT
"""A transformer whose heads and hidden layers are split among the ranks, decoding token by token.

    torchrun --nproc-per-node 2 examples/tensor_parallel.py [--backend gloo]

Each layer ends its attention and its MLP with an all_reduce. The program checks the result against
the whole model in one process. It then times decoding, in turns with and without those calls.
"""
import argparse
import statistics
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
import torch.nn.functional as F

VOCABULARY, WIDTH, HEADS, LAYERS, TOKENS = 1024, 768, 12, 6, 32
HEAD = WIDTH // HEADS

Reduce = Callable[[torch.Tensor], object]


def weights(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns).div_(columns ** 0.5)


class Layer:
    """Part `rank` of `size`. Every rank draws the same weights, and keeps its own."""

    def __init__(self, rank: int, size: int) -> None:
        def part(matrix: torch.Tensor, dim: int) -> torch.Tensor:
            return matrix.chunk(size, dim)[rank].contiguous().clone()

        self.qkv = torch.cat([part(weights(WIDTH, WIDTH), 0) for _ in range(3)])
        self.out = part(weights(WIDTH, WIDTH), 1)
        self.up, self.down = part(weights(4 * WIDTH, WIDTH), 0), part(weights(WIDTH, 4 * WIDTH), 1)
        self.cache = torch.empty(2, 1, HEADS // size, TOKENS, HEAD)

    def __call__(self, x: torch.Tensor, position: int, reduce: Reduce) -> torch.Tensor:
        qkv = F.linear(F.rms_norm(x, [WIDTH]), self.qkv).view(3, 1, -1, 1, HEAD)
        self.cache[:, :, :, position:position + 1] = qkv[1:]
        keys, values = self.cache[:, :, :, :position + 1]
        attended = F.linear(F.scaled_dot_product_attention(qkv[0], keys, values).view(-1), self.out)
        reduce(attended)
        x = x + attended
        mixed = F.linear(F.silu(F.linear(F.rms_norm(x, [WIDTH]), self.up)), self.down)
        reduce(mixed)
        return x + mixed


class Model:
    def __init__(self, rank: int, size: int) -> None:
        torch.manual_seed(0)
        self.embedding, self.head = torch.randn(VOCABULARY, WIDTH), weights(VOCABULARY, WIDTH)
        self.layers = [Layer(rank, size) for _ in range(LAYERS)]

    def decode(self, reduce: Reduce) -> torch.Tensor:
        """Returns the logits of each step."""
        token, steps = 0, []
        for position in range(TOKENS):
            x = self.embedding[token]
            for layer in self.layers:
                x = layer(x, position, reduce)
            steps.append(F.linear(F.rms_norm(x, [WIDTH]), self.head))
            token = int(steps[-1].argmax())
        return torch.stack(steps)


def keep(tensor: torch.Tensor) -> None:
    """In place of all_reduce"""


def tokens_a_second(model: Model, reduce: Reduce) -> float:
    dist.barrier()
    began = time.perf_counter()
    model.decode(reduce)
    dist.barrier()
    return TOKENS / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", default="shmemdev")
    parser.add_argument("--turns", type=int, default=9)
    args = parser.parse_args()
    dist.init_process_group(args.backend)
    rank, size = dist.get_rank(), dist.get_world_size()
    if HEADS % size:
        raise SystemExit(f"{size} ranks cannot share {HEADS} heads")

    model = Model(rank, size)
    logits = model.decode(dist.all_reduce)
    if rank == 0:
        torch.testing.assert_close(logits, Model(0, 1).decode(keep), rtol=1e-3, atol=1e-3)
        print(f"{size} ranks decode the same {TOKENS} tokens as one process")
    turns = [(tokens_a_second(model, dist.all_reduce), tokens_a_second(model, keep))
             for _ in range(args.turns)]
    if rank == 0:
        speed = statistics.median(real for real, _ in turns)
        share = statistics.median(real / free for real, free in turns)
        print(f"{args.backend}: {speed:.1f} tokens a second, {share:.1%}",
              "of the speed with no communication")
    dist.destroy_process_group()


if __name__ == "__main__":
    with torch.inference_mode():
        main()
