"""Prints the held-out predictions and seconds of scikit-learn's default forest, as JSON, for the saved tables."""

import json
import sys
import time

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.preprocessing import OneHotEncoder

train, test = (pd.DataFrame(columns) for columns in json.load(open(sys.argv[1])))
target = train.pop("target")
one_hot_encoder = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=50, sparse_output=False)
encoder = make_column_transformer((one_hot_encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough")
train, test = encoder.fit_transform(train), encoder.transform(test)
is_binary = target.nunique() == 2
model = (RandomForestClassifier if is_binary else RandomForestRegressor)(n_jobs=-1, random_state=0)
start = time.perf_counter()
model.fit(train, target)
seconds = time.perf_counter() - start
predicted = model.predict_proba(test)[:, 1] if is_binary else model.predict(test)
print(json.dumps({"seconds": seconds, "predicted": predicted.tolist()}))
