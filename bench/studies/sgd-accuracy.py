"""Prints the held-out log loss of scikit-learn's cross-validated logistic regression and default SGD, as JSON."""

import json
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_svmlight_files
from sklearn.linear_model import LogisticRegressionCV, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler

warnings.simplefilter("ignore", FutureWarning)
data_directory = Path(os.environ["SHRINKFIT_DATA"])


def encode_features(train, train_y, test, test_y):
    numeric_transformer = (StandardScaler(), make_column_selector(dtype_include="number"))
    encoder = make_column_transformer(numeric_transformer, remainder=OneHotEncoder(handle_unknown="ignore"))
    return encoder.fit_transform(train), train_y, encoder.transform(test), test_y


def load_adult():
    splits = [pd.read_csv(data_directory / "adult" / name, header=None, names=list(map(str, range(15)))) for name in ("adult.data", "adult.test")]
    return encode_features(*[array for split in splits for array in (split.drop(columns="14"), split["14"].str.contains(">"))])


def load_avazu():
    table = pd.read_csv(data_directory / "avazu/avazu_all.csv", dtype=str)
    splits = table[table.index % 10 != 9], table[table.index % 10 == 9]
    return encode_features(*[array for split in splits for array in (split.drop(columns=["id", "click"]), split["click"])])


def load_libsvm(pattern):
    return load_svmlight_files([str(data_directory / pattern.format(split)) for split in ("train", "test")])


results = {}
for name, (train, train_y, test, test_y), exponents in (
    ("adult", load_adult(), (-2, 2)),
    ("avazu", load_avazu(), (-2, 0)),
    ("rcv1", load_libsvm("rcv1/rcv1_{}.libsvm"), (0, 4)),
    ("agaricus", load_libsvm("agaricus/agaricus.txt.{}"), (0, 4)),
):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    logistic = LogisticRegressionCV(Cs=np.logspace(*exponents, 7), cv=folds, scoring="neg_log_loss", solver="newton-cg")
    train.indices, train.indptr = train.indices.astype("int32"), train.indptr.astype("int32")
    models = logistic, SGDClassifier(loss="log_loss", random_state=0)
    results[name] = [log_loss(test_y, model.fit(train, train_y).predict_proba(test)) for model in models]
print(json.dumps(results))
