import torch

from common import measure

k = 50
for n in 1 << 26, 1 << 16:
    for cols in 1 << 16, 1 << 12:
        x = torch.rand(n // cols, cols, device="cuda") * 8 - 4
        want = x[-1].sort(descending=True).values[:k]
        measure(f"top {k} of {cols} {n}", "PyTorch", lambda: x.topk(k), lambda _: x.topk(k).values[-1].equal(want))
