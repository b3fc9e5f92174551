"""The models of row_gradient.go, written once for both libraries. The random numbers are made beforehand, which Kiln's are not."""

import math
import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
import jax
import jax.numpy as jnp
import torch

from common import measure


def mix(i):
    x = i * 2654435761 & 0xFFFFFFFF
    x = (x ^ x >> 15) * 2246822519 & 0xFFFFFFFF
    return (x ^ x >> 13) >> 8


def noise(n, first=0):
    return mix(torch.arange(first, first + n, device="cuda")).float() / 2**24


def gravity(lib, x, _):
    bodies = x.reshape(-1, 4)
    apart = [bodies[None, :, k] - bodies[:, None, k] for k in range(3)]
    inverse = (torch.rsqrt if lib is torch else jax.lax.rsqrt)(sum(d * d for d in apart) + 0.01)
    scale = bodies[None, :, 3] * inverse**3
    return lib.stack([(d * scale).sum(1) for d in apart], 1)


def plate(growth):
    def step(lib, u):
        inner = u[1:-1, 1:-1]
        change = 0.2 * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1] - 4 * inner)
        if growth:
            change = change + growth * inner * (1 - inner)
        return u + (torch.nn.functional.pad(change, (1, 1, 1, 1)) if lib is torch else jnp.pad(change, 1))

    def run(lib, x, _):
        u = x.reshape(4096, 4096)
        if lib is jnp:
            return jax.lax.scan(lambda u, _: (step(lib, u), None), u, length=100)[0]
        for _ in range(100):
            u = step(lib, u)
        return u

    return run


def basket(lib, x, normals):
    spots, volatilities, dt = x[:10, None], x[10:, None], 1 / 8
    prices, total = spots, 0
    for normal in normals:
        prices = prices * lib.exp((0.03 - volatilities**2 / 2) * dt + volatilities * math.sqrt(dt) * normal)
        total = total + prices.sum(0)
    mean = total * dt / 10 - 1
    return mean * (mean > 0)


def normals(paths):
    draw = 2 * torch.arange(paths * 80, device="cuda").reshape(paths, 8, 10).permute(1, 2, 0).contiguous()
    return (-2 * ((mix(draw).double() + 0.5) / 2**24).log()).sqrt().float() * (2 * math.pi * mix(draw + 1).float() / 2**24).cos()


market = torch.tensor([0.9] * 10 + [0.1] * 10, device="cuda") + 0.25 * noise(20)
none = torch.zeros(1, device="cuda")
for key, model, x, results, extra in (
    ("nbody", gravity, noise(4 << 14), 3 << 14, none),
    ("heat", plate(0), noise(4096**2), 4096**2, none),
    ("growth", plate(0.01), noise(4096**2), 4096**2, none),
    ("basket", basket, market, 1 << 22, normals(1 << 22)),
):
    weights, direction = noise(results, 7), (x * noise(len(x), 11)).double()
    loss = lambda lib, x, weights, extra: (model(lib, x, extra).reshape(-1) * weights).sum()
    at = lambda step: loss(torch, x.double() + step * direction, weights, extra)
    slope = float(at(1e-5) - at(-1e-5)) / 2e-5
    agrees = lambda gradient: abs(float(gradient.double() @ direction) - slope) < 2e-3 * abs(slope)

    leaf = x.clone().requires_grad_()
    autograd = lambda: torch.autograd.grad(loss(torch, leaf, weights, extra), leaf)[0]
    measure(f"gradient {key}", "PyTorch", autograd, lambda _: agrees(autograd()))
    torch.cuda.empty_cache()

    arguments = [jnp.from_dlpack(tensor) for tensor in (x, weights, extra)]
    jitted = jax.jit(jax.value_and_grad(lambda *a: loss(jnp, *a)))
    right = lambda _: agrees(torch.from_dlpack(jitted(*arguments)[1]))
    measure(f"gradient {key}", "JAX", lambda: jax.block_until_ready(jitted(*arguments)), right)
