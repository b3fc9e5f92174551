"""Times the shapes that row_products.go lists, with cuBLAS and with cuBLASLt."""

import torch
from common import measure, shapes
from matrices import noise

TYPES = {
    "float16": (torch.float16, torch.float16),
    "bfloat16": (torch.bfloat16, torch.bfloat16),
    "float32": (torch.float32, torch.float32),
    "float64": (torch.float64, torch.float64),
    "int8": (torch.int8, torch.int32),
    "float8": (torch.float8_e4m3fn, torch.float32),
}
ONE = torch.ones((), device="cuda")


def factor(dtype, batch, rows, cols, turned):
    if turned:
        return factor(dtype, batch, cols, rows, False).mT
    scale = 127 if dtype == torch.int8 else 1
    return (noise(torch.float32, batch, rows, cols) * scale).to(dtype).squeeze(0)


def multiply(c, a, b):
    if a.dtype == torch.int8:
        torch._int_mm(a, b, out=c)
    elif a.dtype == torch.float8_e4m3fn:
        torch._scaled_mm(a, b, ONE, ONE, out_dtype=c.dtype, out=c)
    else:
        torch.matmul(a, b, out=c)


def through_padding(c, a, b):
    """Returns a product that copies to and from sides that are multiples of 8, as cuBLAS's fast kernels need."""

    def padded(x):
        if x.stride(-1) != 1:
            return padded(x.mT).mT
        return x.new_zeros(*x.shape[:-2], *(-(-side // 8) * 8 for side in x.shape[-2:]))

    def corner(large, x):
        return large[..., : x.shape[-2], : x.shape[-1]]

    large_c, large_a, large_b = padded(c), padded(a), padded(b)

    def call():
        corner(large_a, a).copy_(a)
        corner(large_b, b).copy_(b)
        multiply(large_c, large_a, large_b)
        c.copy_(corner(large_c, c))

    return call


def is_right(c, a, b):
    exact = a[..., ::997, :].double() @ b.double()
    right = torch.allclose(c[..., ::997, :].double(), exact, rtol=1 / 128, atol=0.1)
    c.zero_()
    return right


def time_in_graph(key, shape, peer, call, right):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(STREAM):
        call()
        graph.capture_begin()
        for _ in range(shape.Calls):
            call()
        graph.capture_end()
    torch.cuda.synchronize()
    measure(key, peer, graph.replay, right)


def time_shape(key, shape):
    dtype, result = TYPES[shape.Type]
    batch, m, n, k = shape.Batch, shape.M, shape.N, shape.K
    a, b = factor(dtype, batch, m, k, False), factor(dtype, batch, k, n, shape.Turned)
    c = torch.zeros(batch, m, n, dtype=result, device="cuda").squeeze(0)
    torch.cuda.synchronize()
    for library in ["cuBLASLt"] if dtype.itemsize == 1 else ["cuBLASLt", "cuBLAS"]:
        torch.backends.cuda.preferred_blas_library(library.lower())
        time_in_graph(key, shape, library, lambda: multiply(c, a, b), lambda _: is_right(c, a, b))
    if n % 8 or k % 8:
        time_in_graph(key, shape, "cuBLAS on padded copies", through_padding(c, a, b), lambda _: is_right(c, a, b))


STREAM = torch.cuda.Stream()
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
for each in shapes("products"):
    time_shape(*each)
torch.backends.cuda.preferred_blas_library("cublas")
