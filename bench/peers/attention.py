import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from common import measure
from matrices import noise

for dim in 64, 128:
    inputs = [noise(torch.float16, 1, 32, 4096, dim) for _ in range(3)]
    for name, causal in ("attention", False), ("causal attention", True):
        with sdpa_kernel(SDPBackend.MATH):
            want = scaled_dot_product_attention(*(x[:, :1].float() for x in inputs), is_causal=causal)

        def attend():
            return scaled_dot_product_attention(*inputs, is_causal=causal)

        for peer, backend in ("cuDNN", SDPBackend.CUDNN_ATTENTION), ("PyTorch flash", SDPBackend.FLASH_ATTENTION):
            with sdpa_kernel(backend):
                measure(f"{name} {dim}", peer, attend, lambda _: torch.allclose(attend()[:, :1].float(), want, atol=1e-3))
