"""What the peers of the rows with matrices have in common."""

import torch

torch.backends.cuda.matmul.allow_tf32 = False
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False


def noise(dtype, *shape):
    return (torch.randint(-512, 512, shape, device="cuda", dtype=torch.int16) / 512).to(dtype)


def is_product(c, a, b):
    """Checks some rows of c in float64, and clears it for the next contestant."""
    right = torch.allclose(c[::997].double(), a[::997].double() @ b.double(), rtol=1e-3, atol=0.01)
    c.zero_()
    return right
