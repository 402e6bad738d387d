import numpy as np
from harness import main
from sklearn.linear_model import ElasticNetCV, enet_path
from sklearn.model_selection import PredefinedSplit


def standardize_data(data):
    x = data["x"].reshape(data["columns"], data["rows"]).T
    z = x - x.mean(axis=0)
    z /= np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
    return z, data["y"] - data["y"].mean()


def prepare_path(data):
    """With y scaled to unit variance and lambda divided by sd(y), scikit-learn's objective is ours."""
    lambdas, y_std = data["lambdas"], data["y"].std()

    def fit_model():
        z, y = standardize_data(data)
        return enet_path(z, y / y_std, l1_ratio=0.5, alphas=lambdas / y_std)[1] * y_std

    def compute_objective(coefficients):
        z, y = standardize_data(data)
        fit = 0.5 * ((y[:, None] - z @ coefficients) ** 2).mean(axis=0)
        penalty = 0.5 * np.abs(coefficients).sum(axis=0) + 0.25 * (coefficients**2).sum(axis=0) / y_std
        return (fit + lambdas * penalty).mean()

    return fit_model, compute_objective


def prepare_cv(data):
    y_std = data["y"].std()

    def fit_model():
        z, y = standardize_data(data)
        folds = PredefinedSplit(data["folds"])
        return ElasticNetCV(l1_ratio=0.5, alphas=data["lambdas"] / y_std, cv=folds, n_jobs=-1).fit(z, y / y_std)

    return fit_model, lambda model: model.mse_path_.mean(axis=1).min() * y_std**2


main({"path": prepare_path, "cv": prepare_cv})
