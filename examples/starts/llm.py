"""Loads a language model from its files, and answers prompts. Run llama.py first."""

import time

import llama
from own_clock import run_passes

print(f"imported at {time.time() * 1e3:.3f}")
answer = llama.load()
answers: list[list[int]] = []
run_passes(lambda: answers.append(answer(32)))
print("answer:", *answers[0])
