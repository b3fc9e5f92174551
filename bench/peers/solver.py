import cupy
import cupyx.scipy.sparse as sparse
import cupyx.scipy.sparse.linalg as linalg

from common import measure

loss, tolerance, limit = 0.05, 1e-8, 1000


def plate(side):
    """The matrix of cg.Plate."""
    n = side * side
    i = cupy.arange(n, dtype=cupy.int32)[:, None]
    columns = i + cupy.array([-side, -1, 0, 1, side], dtype=cupy.int32)
    present = cupy.hstack([i >= side, i % side > 0, i >= 0, i % side < side - 1, i + side < n])
    values = cupy.broadcast_to(cupy.array([-1, -1, 4 + loss, -1, -1]), (n, 5))
    starts = cupy.concatenate([cupy.zeros(1, dtype=cupy.int32), present.sum(axis=1).cumsum().astype(cupy.int32)])
    return sparse.csr_matrix((values[present], columns[present], starts), shape=(n, n))


def library(a, b):
    try:
        return linalg.cg(a, b, rtol=tolerance, maxiter=limit)[0]
    except TypeError:  # before CuPy 14
        return linalg.cg(a, b, tol=tolerance, maxiter=limit)[0]


def by_hand(a, b):
    x, r, p = cupy.zeros_like(b), b.copy(), b.copy()
    rr = r @ r
    goal = float(rr) * tolerance**2
    while float(rr) > goal:
        ap = a @ p
        alpha = rr / (p @ ap)
        x += alpha * p
        r -= alpha * ap
        rr, before = r @ r, rr
        p *= rr / before
        p += r
    return x


for side in 316, 3162:
    a, i = plate(side), cupy.arange(side * side)
    b = (i % 7 - 3 + i % 11).astype(cupy.float64)
    for peer, solve in ("CuPy's cg", library), ("CuPy by hand", by_hand):
        right = lambda _: cupy.linalg.norm(a @ solve(a, b) - b) < 2 * tolerance * cupy.linalg.norm(b)
        measure(f"solver {side}", peer, lambda: solve(a, b), right)
