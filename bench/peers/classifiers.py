import numpy as np
from harness import main
from scipy.sparse import csr_matrix, hstack, issparse
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss


def encode_one_hot(codes, level_counts):
    column_offsets = np.concatenate([[0], np.cumsum(level_counts)]).astype("int32")
    indices = (codes.reshape(len(level_counts), -1).T + column_offsets[:-1]).ravel()
    starts = np.arange(0, len(indices) + 1, len(level_counts), dtype="int32")
    return csr_matrix((np.ones(len(indices), dtype="float32"), indices, starts), shape=(len(starts) - 1, column_offsets[-1]))


def to_row_major(data):
    return np.ascontiguousarray(data["x"].reshape(data["columns"], data["rows"]).T)


def fit_five_epochs(x, y):
    return SGDClassifier(loss="log_loss", max_iter=5, tol=None, random_state=0).fit(x, y)


def prepare_sgd(data):
    x, test = (encode_one_hot(data[name], data["levelCounts"]) for name in ("codes", "testCodes"))
    return lambda: fit_five_epochs(x, data["y"]), lambda model: log_loss(data["testY"], model.predict_proba(test))


def prepare_sgd_dense(data):
    x, y = to_row_major(data), data["labels"]
    return lambda: fit_five_epochs(x, y), lambda model: log_loss(y, model.predict_proba(x))


def compute_standard_errors(x, design, y):
    """scikit-learn gives none, so they come from one more Hessian."""
    probabilities = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x, y).predict_proba(x)
    sqrt_weights = np.sqrt(probabilities.prod(axis=1))[:, None]
    weighted = design.multiply(sqrt_weights).tocsr() if issparse(x) else design * sqrt_weights
    hessian = weighted.T @ weighted
    return np.sqrt(np.diag(np.linalg.inv(hessian.toarray() if issparse(x) else hessian)))


def prepare_logistic(data):
    x = to_row_major(data)
    design = np.column_stack([np.ones(len(x)), x])
    return lambda: compute_standard_errors(x, design, data["labels"]), np.sum


def prepare_logit(data):
    from statsmodels.api import Logit, add_constant

    x = add_constant(to_row_major(data))
    return lambda: Logit(data["labels"], x, check_rank=False).fit(disp=False).bse, np.sum


def prepare_logistic_clicks(data):
    level_counts = data["levelCounts"]
    retained_columns = np.setdiff1d(np.arange(level_counts.sum()), np.cumsum(level_counts) - level_counts)
    x = encode_one_hot(data["codes"], level_counts).astype("float64")[:, retained_columns]
    design = hstack([np.ones((x.shape[0], 1)), x], format="csr")
    return lambda: compute_standard_errors(x, design, data["y"]), np.sum


main({
    "logistic": prepare_logistic,
    "logit": prepare_logit,
    "logistic-clicks": prepare_logistic_clicks,
    "sgd": prepare_sgd,
    "sgd-dense": prepare_sgd_dense,
})
