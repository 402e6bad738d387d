"""Prints default LightGBM's held-out predictions and seconds, as JSON, for the tables that the study saved."""

import json
import sys
import time

import lightgbm
import pandas as pd

train, test = (pd.DataFrame(columns) for columns in json.load(open(sys.argv[1])))
target = train.pop("target")
for name in train:
    if pd.api.types.is_numeric_dtype(train[name]):
        test[name] = test[name].astype(float)
    else:
        train[name] = train[name].astype("category")
        test[name] = test[name].where(test[name].isin(train[name])).astype(train[name].dtype)
settings = dict(objective="binary" if target.nunique() == 2 else "regression", verbose=-1)
start = time.perf_counter()
model = lightgbm.train(settings, lightgbm.Dataset(train, target))
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "predicted": model.predict(test).tolist()}))
