import numpy as np
import statsmodels.api as sm
from harness import main


def read_features(data):
    return data["x"].reshape((data["rows"], data["columns"]), order="F")


def ols(data, cov_type="nonrobust"):
    x = sm.add_constant(read_features(data))
    return lambda: sm.OLS(data["y"], x).fit(method="qr", cov_type=cov_type).bse, np.sum


def robust(data):
    return ols(data, "HC3")


def lars(data):
    from sklearn.linear_model import lars_path

    x, y = read_features(data), data["y"]

    def compute_path():
        z = x - x.mean(axis=0)
        z /= np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        return lars_path(z, y - y.mean(), method="lasso", Gram="auto", max_iter=100_000)[0]

    return compute_path, np.sum


def vif(data):
    x = read_features(data)
    return lambda: np.diag(np.linalg.inv(np.corrcoef(x, rowvar=False))), np.sum


def multiply(data):
    x = read_features(data)
    other = data["x"].reshape(x.shape[::-1], order="F").copy(order="F")
    return lambda: x @ other, np.sum


def qr(data):
    x = read_features(data)
    return lambda: np.linalg.qr(x), lambda result: np.abs(result.R).sum()


def svd(data):
    x = read_features(data)
    return lambda: np.linalg.svd(x, full_matrices=False), lambda result: result.S.sum()


def eigen(data):
    gram = read_features(data).T @ read_features(data)
    return lambda: np.linalg.eigh(gram), lambda result: result.eigenvalues[-1]


main(globals())
