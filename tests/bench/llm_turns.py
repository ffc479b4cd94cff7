"""usage: llm_turns.py ORDERS ANSWERS. As launch_turns, with a language model's request.

A turn is one token, as the machine's speed drifts within a whole request.
"""

import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "examples/starts"))

import llama


class Turns:
    """Has `put` and `end`, so that `generate` takes it for a streamer."""

    def __init__(self, orders, answers):
        self.orders, self.answers = orders, answers
        self.began = time.perf_counter()
        self.spent = 0.0

    def give_way(self, figures):
        print(json.dumps(figures), file=self.answers)
        if not (processor := self.orders.readline()):
            sys.exit()
        os.sched_setaffinity(0, {int(processor)})
        self.began = time.perf_counter()

    def put(self, _tokens):
        self.spent += time.perf_counter() - self.began
        self.give_way({})

    def end(self):
        pass

    def finish_request(self):
        spent, self.spent = self.spent + time.perf_counter() - self.began, 0.0
        self.give_way({"warm": spent * 1e6})


answer = llama.load()
for _ in range(3):
    answer(32)

with open(sys.argv[1]) as orders, open(sys.argv[2], "w", buffering=1) as answers:
    turns = Turns(orders, answers)
    turns.give_way({})
    while True:
        answer(32, streamer=turns)
        turns.finish_request()
