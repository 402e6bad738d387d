"""LightGBM and XGBoost on the boosting cases. Each call builds the peer's binned data and trains on it."""

import numpy as np
from harness import main
from scipy import sparse
from sklearn.metrics import log_loss, mean_squared_error

ROUNDS = 100


def read_dense(data):
    return [data[name].reshape((-1, data["columns"]), order="F") for name in ("x", "testX")]


def read_codes(data):
    return [data[name].reshape((-1, data["columns"]), order="F") for name in ("codes", "testCodes")]


def read_clicks(data):
    return [matrix.astype(np.float32) for matrix in read_codes(data)]


def read_one_hot(data):
    starts = np.concatenate([[0], np.cumsum(data["levelCounts"])])

    def encode_one_hot(matrix):
        indices = (matrix + starts[:-1]).ravel()
        row_starts = np.arange(0, indices.size + 1, matrix.shape[1])
        return sparse.csr_matrix((np.ones(indices.size), indices, row_starts), shape=(len(matrix), starts[-1]))

    return [encode_one_hot(matrix) for matrix in read_codes(data)]


def create_lightgbm_entry(read_features, loss=log_loss, **extra_parameters):
    def prepare_case(data):
        import lightgbm

        x, test = read_features(data)
        categorical = list(range(x.shape[1])) if read_features is read_clicks else []
        settings = dict(objective="binary", learning_rate=0.1, num_leaves=31, min_data_in_leaf=20, max_bin=255)

        def train_model():
            dataset = lightgbm.Dataset(x, data["y"], categorical_feature=categorical)
            return lightgbm.train(dict(settings, verbose=-1, **extra_parameters), dataset, ROUNDS)

        return train_model, lambda model: loss(data["testY"], model.predict(test))

    return prepare_case


def create_xgboost_entry(read_features):
    def prepare_case(data):
        import xgboost

        x, test = read_features(data)
        types = dict(feature_types=["c"] * x.shape[1], enable_categorical=True) if read_features is read_clicks else {}
        settings = dict(objective="binary:logistic", eta=0.1, max_leaves=31, max_depth=0, grow_policy="lossguide")

        def train_model():
            dataset = xgboost.QuantileDMatrix(x, data["y"], max_bin=255, **types)
            return xgboost.train(dict(settings, max_bin=255), dataset, ROUNDS)

        return train_model, lambda model: log_loss(data["testY"], model.predict(xgboost.DMatrix(test, **types)))

    return prepare_case


READERS = {"gbdt-dense": read_dense, "gbdt-clicks": read_clicks, "gbdt-onehot": read_one_hot}

main(
    {
        **{f"LightGBM/{name}": create_lightgbm_entry(read_features) for name, read_features in READERS.items()},
        **{f"XGBoost/{name}": create_xgboost_entry(read_features) for name, read_features in READERS.items()},
        "LightGBM/gbdt-goss": create_lightgbm_entry(read_dense, data_sample_strategy="goss", top_rate=0.2, other_rate=0.1),
        # The settings of the other cases are LightGBM's defaults.
        "LightGBM/gbdt-no-options": create_lightgbm_entry(read_dense),
        "LightGBM/gbdt-regression": create_lightgbm_entry(read_dense, mean_squared_error, objective="regression"),
        "LightGBM/gbdt-multiclass": create_lightgbm_entry(read_dense, objective="multiclass", num_class=5),
    }
)
