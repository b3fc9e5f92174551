import torch

from common import measure
from matrices import is_product, noise

for key, dtype, n in ("sgemm", torch.float32, 4096), ("hgemm", torch.float16, 8192):
    a, b, c = (noise(dtype, n, n) for _ in range(3))
    measure(key, "cuBLAS", lambda: torch.mm(a, b, out=c), lambda _: is_product(c, a, b))

import triton
import triton.language as tl


@triton.autotune(
    [
        triton.Config({"ROWS": rows, "COLS": cols}, num_warps=8, num_stages=stages)
        for rows, cols, stages in [(128, 256, 3), (128, 256, 4), (256, 128, 4)]
    ],
    key=[],
)
@triton.jit
def product(c, a, b, N: tl.constexpr, ROWS: tl.constexpr, COLS: tl.constexpr):
    tile, in_band = tl.program_id(0), 16 * (N // COLS)
    rows = (tile // in_band * 16 + tile % 16) * ROWS + tl.arange(0, ROWS)[:, None]
    cols = tile % in_band // 16 * COLS + tl.arange(0, COLS)[None, :]
    depth = tl.arange(0, 64)
    left, right = a + rows * N + depth[None, :], b + depth[:, None] * N + cols
    total = tl.zeros((ROWS, COLS), tl.float32)
    for _ in range(N // 64):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += 64
        right += 64 * N
    tl.store(c + rows * N + cols, total.to(tl.float16))


def grid(tiles):
    return (n // tiles["ROWS"] * n // tiles["COLS"],)


measure("hgemm", "Triton", lambda: product[grid](c, a, b, N=n), lambda _: is_product(c, a, b))
