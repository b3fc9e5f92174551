import torch

from common import measure
from matrices import is_product, noise

n = 16384
for key, dtype in ("sgemv", torch.float32), ("hgemv", torch.float16):
    a, x, y = noise(dtype, n, n), noise(dtype, n), noise(dtype, n)
    measure(key, "cuBLAS", lambda: torch.mv(a, x, out=y), lambda _: is_product(y, a, x))
