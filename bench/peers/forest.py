"""The scikit-learn peer of bench/cases/forest.ts. It receives float32, which it would otherwise convert to."""

import numpy as np
from harness import main
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.tree import DecisionTreeClassifier


def read_dense(data):
    x, test = (data[name].reshape(data["columns"], -1).T for name in ("x", "testX"))
    return np.asfortranarray(x, dtype=np.float32), np.ascontiguousarray(test, dtype=np.float32)


def prepare_classifier(model, x, test, data):
    return lambda: model.fit(x, data["y"]), lambda fitted: log_loss(data["testY"], fitted.predict_proba(test))


def prepare_forest(data):
    return prepare_classifier(RandomForestClassifier(100, min_samples_leaf=5, n_jobs=-1, random_state=0), *read_dense(data), data)


def prepare_predict(data):
    model, test = prepare_forest(data)[0](), read_dense(data)[1]
    return lambda: model.predict_proba(test), lambda probabilities: log_loss(data["testY"], probabilities)


def prepare_regression(data):
    """Uses half of the features per split, as shrinkfit does. The default, all features, takes twice as long."""
    x, test = read_dense(data)
    model = RandomForestRegressor(max_features=0.5, n_jobs=-1, random_state=0)
    return lambda: model.fit(x, data["y"]), lambda fitted: mean_squared_error(data["testY"], fitted.predict(test))


def prepare_multiclass(data):
    return prepare_classifier(RandomForestClassifier(n_jobs=-1, random_state=0), *read_dense(data), data)


def prepare_one_hot(data):
    level_counts = data["levelCounts"]

    def encode_one_hot(codes):
        columns = (codes.reshape(len(level_counts), -1).T + np.cumsum(level_counts) - level_counts).ravel()
        starts = np.arange(0, len(columns) + 1, len(level_counts))
        return csr_matrix((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, level_counts.sum()))

    model = RandomForestClassifier(n_jobs=-1, random_state=0)
    return prepare_classifier(model, encode_one_hot(data["codes"]).tocsc(), encode_one_hot(data["testCodes"]), data)


def prepare_tree(data):
    return prepare_classifier(DecisionTreeClassifier(min_samples_leaf=20, random_state=0), *read_dense(data), data)


main({"forest": prepare_forest, "predict": prepare_predict, "regression": prepare_regression, "classes": prepare_multiclass, "onehot": prepare_one_hot, "tree": prepare_tree})
