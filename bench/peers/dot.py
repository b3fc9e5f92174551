import torch

from common import measure
from sized import sizes

for n in sizes:
    x, y = (torch.randint(-1, 2, (n,), device="cuda", dtype=torch.float32) for _ in range(2))
    measure(f"dot {n}", "PyTorch", lambda: x.dot(y), lambda _: x.dot(y) == (x * y).int().sum())
    measure(f"argmax {n}", "PyTorch", x.argmax, lambda _: x[x.argmax()] == 1)
