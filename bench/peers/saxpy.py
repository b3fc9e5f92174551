import torch

from common import measure

n = 1 << 28
x = (torch.arange(n, dtype=torch.int32, device="cuda") % 7).float()
y = torch.zeros_like(x)


def right(calls):
    return torch.equal(y, x * (2 * calls))


measure("saxpy", "PyTorch", lambda: y.add_(x, alpha=2), right)

# Imported late, so that PyTorch is timed even without it.
import triton
import triton.language as tl


@triton.jit
def saxpy(n, a, x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    tl.store(y + i, tl.load(y + i, mask=inside) + a * tl.load(x + i, mask=inside), mask=inside)


y.zero_()
measure("saxpy", "Triton", lambda: saxpy[(n // 1024,)](n, 2.0, x, y, BLOCK=1024), right)
