import torch

from common import measure
from sized import sizes

for n in sizes:
    x = torch.randint(-1, 2, (n,), device="cuda", dtype=torch.float32)
    measure(f"sum {n}", "PyTorch", x.sum, lambda _: x.sum() == x.int().sum())
