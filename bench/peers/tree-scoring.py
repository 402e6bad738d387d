"""The peers of bench/cases/tree-scoring.ts. Each receives rows in its fastest input layout."""

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from harness import main
from scipy.special import expit
from sklearn.metrics import log_loss


def read_rows(data, name):
    return np.ascontiguousarray(data[name].reshape(data["columns"], -1).T, dtype=np.float32)


def train_xgboost(data):
    settings = {"objective": "binary:logistic", "eta": 0.1, "grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0}
    booster = xgb.train(settings, xgb.DMatrix(read_rows(data, "x"), data["y"]), 100)
    return booster.inplace_predict, lambda x: booster.predict(xgb.DMatrix(x), pred_contribs=True)


def train_lightgbm(data):
    booster = lgb.train({"objective": "binary", "verbose": -1}, lgb.Dataset(read_rows(data, "x"), data["y"]), 100)
    return booster.predict, lambda x: booster.predict(x, pred_contrib=True)


def create_entry(train, operation):
    def prepare_case(data):
        predict, explain = train(data)
        x = read_rows(data, "testX")
        if operation == "contributions":
            return lambda: explain(x), lambda values: log_loss(data["testY"], expit(values.sum(axis=1)))
        call = (lambda: predict(x)) if operation == "predict" else (lambda: [predict(row[None])[0] for row in x])
        return call, lambda probabilities: log_loss(data["testY"], probabilities)

    return prepare_case


libraries = {"XGBoost": train_xgboost, "LightGBM": train_lightgbm}
main({f"{name}-{operation}": create_entry(train, operation) for name, train in libraries.items() for operation in ("predict", "record", "contributions")})
