"""Softmax and the norms on rows of all lengths: PyTorch's own, torch.compile's, and kernels in Triton."""

import torch
import triton
import triton.language as tl
from torch.nn.functional import layer_norm, rms_norm

from common import measure, shapes

EPSILON = tl.constexpr(1e-5)
SOFTMAX, LAYER_NORM = tl.constexpr(0), tl.constexpr(1)


@triton.jit
def weigh(v, weight, bias, col, cols, FUNCTION: tl.constexpr):
    v *= tl.load(weight + col, mask=col < cols)
    if FUNCTION == LAYER_NORM:
        v += tl.load(bias + col, mask=col < cols)
    return v


@triton.jit
def held(y, x, weight, bias, rows, cols, FUNCTION: tl.constexpr, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    """Holds some whole rows in registers."""
    row, col = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, BLOCK)[None, :]
    at, inside = row * cols + col, (row < rows) & (col < cols)
    if FUNCTION == SOFTMAX:
        v = tl.load(x + at, mask=inside, other=float("-inf")).to(tl.float32)
        v = tl.exp(v - tl.max(v, axis=1, keep_dims=True))
        v *= 1 / tl.sum(v, axis=1, keep_dims=True)
    else:
        v = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
        if FUNCTION == LAYER_NORM:
            v = tl.where(inside, v - tl.sum(v, axis=1, keep_dims=True) / cols, 0.0)
        v *= tl.rsqrt(tl.sum(v * v, axis=1, keep_dims=True) / cols + EPSILON)
        v = weigh(v, weight, bias, col, cols, FUNCTION)
    tl.store(y + at, v, mask=inside)


@triton.jit
def looped(y, x, weight, bias, rows, cols, FUNCTION: tl.constexpr, BLOCK: tl.constexpr):
    """Reads one long row twice."""
    x, y = x + tl.program_id(0) * cols, y + tl.program_id(0) * cols
    peak, sums, squares = -3e38, tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        if FUNCTION == SOFTMAX:
            v = tl.load(x + col, mask=col < cols, other=float("-inf")).to(tl.float32)
            higher = tl.maximum(peak, tl.max(v))
            sums = sums * tl.exp(peak - higher) + tl.exp(v - higher)
            peak = higher
        else:
            v = tl.load(x + col, mask=col < cols, other=0.0).to(tl.float32)
            sums += v
            squares += v * v
    total = tl.sum(sums)
    mean = total / cols if FUNCTION == LAYER_NORM else 0.0
    scale = 1 / total if FUNCTION == SOFTMAX else tl.rsqrt(tl.sum(squares) / cols - mean * mean + EPSILON)
    for first in range(0, cols, BLOCK):
        col = first + tl.arange(0, BLOCK)
        v = tl.load(x + col, mask=col < cols).to(tl.float32)
        if FUNCTION == SOFTMAX:
            v = tl.exp(v - peak) * scale
        else:
            v = weigh((v - mean) * scale, weight, bias, col, cols, FUNCTION)
        tl.store(y + col, v, mask=col < cols)


functions = {
    "softmax": lambda x, weight, bias: x.softmax(1),
    "layer norm": lambda x, weight, bias: layer_norm(x, weight.shape, weight, bias, EPSILON.value),
    "RMS norm": lambda x, weight, bias: rms_norm(x, weight.shape, weight, EPSILON.value),
}
torch._dynamo.config.recompile_limit = 1000

for key, s in shapes("lengths"):
    x = (torch.randint(-128, 128, (s.Rows, s.Cols), device="cuda", dtype=torch.int16) / 32).to(getattr(torch, s.Type))
    y, weight, bias = torch.empty_like(x), x[0].clone(), x[1].clone()
    builtin, number = functions[s.Function], list(functions).index(s.Function)
    compiled = torch.compile(builtin, dynamic=False)
    want = builtin(x[-2:].double(), weight.double(), bias.double())
    block = triton.next_power_of_2(s.Cols)

    def own():
        if block > 32768:
            looped[(s.Rows,)](y, x, weight, bias, s.Rows, s.Cols, number, 8192, num_warps=16)
        else:
            together = max(2048 // block, 1)
            warps = min(max(block * x.element_size() // 2048, 4), 32)
            held[(triton.cdiv(s.Rows, together),)](y, x, weight, bias, s.Rows, s.Cols, number, together, block, num_warps=warps)
        return y

    for peer, call in ("PyTorch", lambda: builtin(x, weight, bias)), ("torch.compile", lambda: compiled(x, weight, bias)), ("Triton", own):
        measure(key, peer, call, lambda _: torch.allclose(call()[-2:].double(), want, rtol=0, atol=1e-7 + 1e-2 * want.abs().max().item()))
