import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from common import measure, shapes
from matrices import noise

for key, s in shapes("attention"):
    dtype = getattr(torch, s.Type)
    q = noise(dtype, 1, s.Heads, s.Queries, s.Dim)
    k, v = (noise(dtype, 1, s.KeyHeads, s.Keys, s.Dim) for _ in range(2))
    with sdpa_kernel(SDPBackend.MATH):
        want = scaled_dot_product_attention(*(x[:, :1].float() for x in (q, k, v)), is_causal=s.Causal)

    def attend():
        return scaled_dot_product_attention(q, k, v, is_causal=s.Causal, enable_gqa=s.Heads != s.KeyHeads)

    peers = ("cuDNN", SDPBackend.CUDNN_ATTENTION), ("PyTorch flash", SDPBackend.FLASH_ATTENTION)
    if dtype == torch.float32:
        peers = (("PyTorch", SDPBackend.EFFICIENT_ATTENTION),)
    for peer, backend in peers:
        with sdpa_kernel(backend):
            measure(key, peer, attend, lambda _: torch.allclose(attend()[:, :1].float(), want, rtol=1e-2, atol=2e-3))
