"""What the peers of the rows with two sizes share. See sizes.go."""

import torch

sizes = (1 << 28, 1 << 16)


def matrices():
    for n, cols in zip(sizes, (4096, 1024)):
        yield n, torch.rand(n // cols, cols, device="cuda") * 8 - 4


def close(got, want):
    return torch.allclose(got.double(), want, rtol=1e-4, atol=1e-5 * want.max().item())
