"""Prints LightGBM's time, memory and held-out loss, as JSON, for the columns that the study wrote."""

import json
import resource
import sys
import time

import lightgbm
import numpy as np

CATEGORICAL = list(range(21))


def read_split(split_name):
    """One float32 matrix, which LightGBM reads without a copy."""
    y = np.fromfile(f"{sys.argv[1]}/{split_name}-y").astype(np.float32)
    x = np.empty((len(y), len(CATEGORICAL) + 1), np.float32, order="F")
    x[:, -1] = np.fromfile(f"{sys.argv[1]}/{split_name}-price")
    for column in CATEGORICAL:
        x[:, column] = np.fromfile(f"{sys.argv[1]}/{split_name}-{column}", np.int32)
    return x, y


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


(x, y), (test_x, test_y) = read_split("train"), read_split("test")
baseline_megabytes = get_peak_megabytes()
start = time.perf_counter()
model = lightgbm.train(dict(objective="binary", verbose=-1), lightgbm.Dataset(x, y, categorical_feature=CATEGORICAL), 100)
seconds, peak_megabytes = time.perf_counter() - start, get_peak_megabytes()
predicted = model.predict(test_x)
loss = -np.mean(np.log(np.where(test_y == 1, predicted, 1 - predicted)))
print(json.dumps({"seconds": seconds, "loaded": baseline_megabytes, "peak": peak_megabytes, "loss": float(loss)}))
