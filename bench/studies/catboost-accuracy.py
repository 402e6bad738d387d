"""Prints default CatBoost's test predictions and CPU seconds, as JSON, for the tables that the study saved."""

import json
import sys
import time

import catboost
import pandas as pd

train, test = (pd.DataFrame(columns) for columns in json.load(open(sys.argv[1])))
target = train.pop("target")
text_columns = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
for frame in (train, test):
    for name in frame:
        frame[name] = frame[name].fillna("").astype(str) if name in text_columns else frame[name].astype(float)
is_binary = target.nunique() == 2
estimator = catboost.CatBoostClassifier if is_binary else catboost.CatBoostRegressor
model = estimator(cat_features=text_columns, verbose=False, allow_writing_files=False, thread_count=1)
start = time.process_time()
model.fit(train, target)
seconds = time.process_time() - start
predictions = model.predict_proba(test)[:, 1] if is_binary else model.predict(test)
print(json.dumps({"seconds": seconds, "predictions": predictions.tolist()}))
