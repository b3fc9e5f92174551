import torch

from common import measure


def chain(x, y):
    return ((2 * x - 5).relu().square() + y) * 0.5 + 1


compiled = torch.compile(chain, dynamic=False)

for n in 1 << 27, 1 << 16:
    index = torch.arange(n, dtype=torch.int32, device="cuda")
    x, y = (index % 7).float(), (index % 5).float()
    measure(f"five element-wise kernels {n}", "torch.compile", lambda: compiled(x, y), lambda _: torch.equal(compiled(x, y), chain(x, y)))
