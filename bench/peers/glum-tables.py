import pandas as pd
from glum import GeneralizedLinearRegressor
from harness import main


def read_table(data):
    x = data["x"].reshape((data["rows"], -1), order="F")
    codes = data["codes"].reshape((data["rows"], -1), order="F")
    columns = {f"x{index}": values for index, values in enumerate(x.T)}
    return pd.DataFrame(columns | {f"c{index}": pd.Categorical(values) for index, values in enumerate(codes.T)})


def fit_glm(data, family, y):
    table = read_table(data)

    def call():
        model = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True, robust=False)
        return model.fit(table, y, store_covariance_matrix=True)

    return call, lambda model: model.family_instance.deviance(y, model.predict(table)) / len(y)


main(
    {
        "logistic": lambda data: fit_glm(data, "binomial", data["labels"]),
        "gamma": lambda data: fit_glm(data, "gamma", data["amounts"]),
    }
)
