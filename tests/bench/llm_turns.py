"""usage: llm_turns.py ORDERS ANSWERS. As launch_turns, with a language model's request."""

import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/starts"))

import llama

answer = llama.load()
for _ in range(3):
    answer(32)

with open(sys.argv[1]) as orders, open(sys.argv[2], "w", buffering=1) as answers:
    print("{}", file=answers)
    for processor in orders:
        os.sched_setaffinity(0, {int(processor)})
        start = time.perf_counter()
        answer(32)
        print(json.dumps({"warm": (time.perf_counter() - start) * 1e6}), file=answers)
