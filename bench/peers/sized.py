"""What the peers of the rows with two sizes share. See sizes.go."""

import torch

sizes = (1 << 28, 1 << 16)


def matrices():
    """Yields the end of a key, a matrix, and Triton's options for its rows."""
    large, small = sizes
    for n, cols, block, warps in (large, 4096, 4096, 8), (large, 1000, 1024, 4), (large, 5000, 8192, 16), (small, 1024, 1024, 8):
        yield f"by {cols} {n}", torch.rand(n // cols, cols, device="cuda") * 8 - 4, {"BLOCK": block, "num_warps": warps}


def close(got, want):
    return torch.allclose(got.double(), want, rtol=1e-4, atol=1e-5 * want.max().item())
