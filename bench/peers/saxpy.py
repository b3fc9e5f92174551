import torch

from common import measure
from sized import sizes


def contest(peer, call):
    for n in sizes:
        x = (torch.arange(n, dtype=torch.int32, device="cuda") % 7).float()
        y = torch.zeros_like(x)
        measure(f"saxpy {n}", peer, lambda: call(n, x, y), lambda calls: torch.equal(y, x * (2 * calls)))


contest("PyTorch", lambda n, x, y: y.add_(x, alpha=2))

# Imported late, so that PyTorch is timed even without it.
import triton
import triton.language as tl


@triton.jit
def saxpy(n, a, x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    tl.store(y + i, tl.load(y + i, mask=inside) + a * tl.load(x + i, mask=inside), mask=inside)


contest("Triton", lambda n, x, y: saxpy[(n // 1024,)](n, 2.0, x, y, BLOCK=1024))
