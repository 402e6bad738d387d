"""Times one peer. An entry takes the case's data and returns (call, loss); only call() is timed."""

import json
import sys
import time
from pathlib import Path

import numpy as np


def read_data(directory):
    data = {}
    for item in json.loads((directory / "manifest.json").read_text()):
        name, kind = item["name"], item["type"]
        data[name] = item["value"] if kind == "number" else np.fromfile(directory / name, dtype=kind)
    return data


def main(entries):
    call, loss = entries[sys.argv[1]](read_data(Path(sys.argv[2])))
    times = []
    while len(times) < 5 and sum(times) < 5:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": sorted(times)[(len(times) - 1) // 2], "loss": float(loss(result))}))
