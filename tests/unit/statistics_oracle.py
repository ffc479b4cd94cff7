"""Reads a JSON request, and answers with what NumPy and SciPy make of it."""

import json
import sys

import numpy as np
from scipy import stats


def describe(times):
    ordered = np.sort(times)
    # The narrowest pair of order statistics that holds the median 95% of the time, and the next.
    rank = int(stats.binom.ppf(0.025, len(times), 0.5)) - 1
    return {
        "min_ns": ordered[0],
        "median_ns": np.median(times),
        "mean_ns": np.mean(times),
        "p95_ns": np.percentile(times, 95),
        "p99_ns": np.percentile(times, 99),
        "max_ns": ordered[-1],
        "mad_ns": stats.median_abs_deviation(times),
        "lows": ordered[[max(rank - 1, 0), rank]].tolist(),
        "highs": ordered[::-1][[rank, max(rank - 1, 0)]].tolist(),
    }


def welch(before, after):
    a, b = np.log(before), np.log(after)
    errors = np.array([stats.sem(a), stats.sem(b)]) ** 2
    freedom = errors.sum() ** 2 / (errors**2 / [len(a) - 1, len(b) - 1]).sum()
    return np.exp(
        stats.t.interval(0.95, freedom, b.mean() - a.mean(), errors.sum() ** 0.5)
    ).tolist()


name, *arguments = json.load(sys.stdin)
json.dump({"describe": describe, "welch": welch}[name](*arguments), sys.stdout, default=float)
