"""Decoding with transformers, a static cache and torch.compile, as its manual advises. The sizes are those of row_llama.go."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

from common import measure

PROMPT, ROOM = 512, 1024
config = LlamaConfig(
    vocab_size=128256, hidden_size=2048, intermediate_size=8192, num_hidden_layers=16,
    num_attention_heads=32, num_key_value_heads=8, tie_word_embeddings=True, rms_norm_eps=1e-5,
)
with torch.device("cuda"):
    model = LlamaForCausalLM._from_config(config, dtype=torch.bfloat16).eval()
cache = StaticCache(config=config, max_cache_len=ROOM)
prompt = torch.randint(config.vocab_size, (1, PROMPT + 1), device="cuda")
token, position = prompt[:, PROMPT:].clone(), torch.tensor([[PROMPT]], device="cuda")


def step(token, position):
    """Decodes the token after the prompt, again and again."""
    for layer in cache.layers:
        if torch.is_tensor(getattr(layer, "cumulative_length", None)):
            layer.cumulative_length.fill_(PROMPT)
    logits = model(token, position_ids=position, past_key_values=cache, use_cache=True).logits[:, -1]
    return logits, logits.argmax(-1)


with torch.no_grad():
    want = model(prompt, use_cache=False, logits_to_keep=1).logits[:, -1].float()
    model(prompt[:, :PROMPT], past_key_values=cache, use_cache=True, logits_to_keep=1)
    compiled = torch.compile(step, mode="reduce-overhead", fullgraph=True)

    def run():
        torch.compiler.cudagraph_mark_step_begin()
        return compiled(token, position)[0]

    for _ in range(3):  # it compiles, and then records its graph
        run()
    measure("llama", "transformers with torch.compile", run, lambda _: torch.allclose(run().float(), want, atol=0.3))
