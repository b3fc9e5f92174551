import torch
import triton
import triton.language as tl

from common import measure
from sized import close, matrices


@triton.jit
def softmax(y, x, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    v = tl.load(x + at, mask=col < cols, other=float("-inf"))
    powers = tl.exp(v - tl.max(v, axis=0))
    tl.store(y + at, powers / tl.sum(powers, axis=0), mask=col < cols)


for size, x, options in matrices():
    rows, cols = x.shape
    y, want = torch.empty_like(x), x[-64:].double().softmax(1)
    measure(f"softmax {size}", "PyTorch", lambda: x.softmax(1), lambda _: close(x.softmax(1)[-64:], want))
    measure(f"softmax {size}", "Triton", lambda: softmax[(rows,)](y, x, cols, **options), lambda _: close(y[-64:], want))
