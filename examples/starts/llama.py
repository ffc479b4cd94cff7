"""A Llama of 1.1 billion parameters, with random weights. Run this once to write them."""

import os
import tempfile
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

FOLDER = os.path.join(tempfile.gettempdir(), "accspy-llama")


def load() -> Callable[..., list[int]]:
    """Returns a function that answers a prompt of a given length."""
    model = AutoModelForCausalLM.from_pretrained(FOLDER, dtype=torch.bfloat16).to("cuda").eval()

    def answer(length: int, streamer: object = None) -> list[int]:
        prompt = torch.ones(1, length, dtype=torch.long, device="cuda")
        tokens = model.generate(
            prompt, max_new_tokens=12, min_new_tokens=12, do_sample=False, streamer=streamer
        )
        return list(tokens[0].tolist())

    return answer


if __name__ == "__main__" and not os.path.exists(FOLDER):
    config = LlamaConfig(
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=22,
        num_attention_heads=32,
        num_key_value_heads=4,
    )
    with torch.device("cuda"):
        LlamaForCausalLM(config).bfloat16().save_pretrained(FOLDER)
