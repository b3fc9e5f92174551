import torch
import triton
import triton.language as tl
from torch.nn.functional import layer_norm

from common import measure
from sized import close, matrices


@triton.jit
def normalize(y, x, weight, bias, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * cols + col, col < cols
    v = tl.load(x + at, mask=inside, other=0.0)
    v = tl.where(inside, v - tl.sum(v, axis=0) / cols, 0.0)
    v *= tl.rsqrt(tl.sum(v * v, axis=0) / cols + 1e-5)
    tl.store(y + at, v * tl.load(weight + col, mask=inside) + tl.load(bias + col, mask=inside), mask=inside)


for size, x, options in matrices():
    rows, cols = x.shape
    y, weight, bias = torch.empty_like(x), x[0].clone(), x[1].clone()
    want = layer_norm(x[-64:].double(), (cols,), weight.double(), bias.double())

    def builtin():
        return layer_norm(x, (cols,), weight, bias)

    def own():
        normalize[(rows,)](y, x, weight, bias, cols, **options)

    measure(f"layer norm {size}", "PyTorch", builtin, lambda _: close(builtin()[-64:], want))
    measure(f"layer norm {size}", "Triton", own, lambda _: close(y[-64:], want))
