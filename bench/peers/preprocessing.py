import numpy as np
import pandas as pd
from harness import main
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.feature_extraction import FeatureHasher
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split


def compute_mean_row_l1_norm(output):
    return abs(output).sum() / output.shape[0]


def read_matrix(data, name):
    return data[name].reshape(int(data["columns"]), -1).T


def create_entry(transformer, name="x"):
    return lambda data: (lambda: transformer.fit_transform(read_matrix(data, name), data.get("y")), compute_mean_row_l1_norm)


def prepare_drop_correlated(data):
    x = read_matrix(data, "x")

    def run_transform():
        correlations, retained_columns = abs(np.corrcoef(x.T)), []
        for column in range(x.shape[1]):
            if not (correlations[column, retained_columns] > 0.8).any():
                retained_columns.append(column)
        return x if len(retained_columns) == x.shape[1] else x[:, retained_columns]

    return run_transform, compute_mean_row_l1_norm


def prepare_hash_encoder(data):
    tokens = [np.array([f"c{index}={code}" for code in range(codes.max() + 1)], object)[codes] for index, codes in enumerate(read_matrix(data, "codes").T)]
    rows = list(zip(*tokens))
    return lambda: FeatureHasher(2**18, input_type="string", alternate_sign=False).transform(rows), compute_mean_row_l1_norm


def prepare_top_categories(data):
    table = pd.DataFrame(read_matrix(data, "codes")).astype("category")

    def keep_top_levels(column):
        return column.cat.set_categories([*column.value_counts().index[:10], "other"]).fillna("other")

    return lambda: table.apply(keep_top_levels), lambda result: (result[9] == "other").mean()


def prepare_time_parts(data):
    def run_transform():
        times = pd.DatetimeIndex(data["seconds"].astype("int64").view("datetime64[s]"))
        return times.hour, times.dayofweek + 1

    return run_transform, lambda parts: compute_mean_row_l1_norm(np.column_stack(parts))


def prepare_split(data):
    x, labels = np.ascontiguousarray(read_matrix(data, "x")), data["labels"]
    return lambda: train_test_split(x, labels, stratify=labels)[3], np.mean


main({
    "standard-scaler": create_entry(preprocessing.StandardScaler()),
    "min-max-scaler": create_entry(preprocessing.MinMaxScaler()),
    "robust-scaler": create_entry(preprocessing.RobustScaler()),
    "power-transformer": create_entry(preprocessing.PowerTransformer()),
    "imputer": create_entry(SimpleImputer()),
    "pca": create_entry(PCA(10)),
    "drop-correlated": prepare_drop_correlated,
    "one-hot-encoder": create_entry(preprocessing.OneHotEncoder(), "codes"),
    "ordinal-encoder": create_entry(preprocessing.OrdinalEncoder(), "codes"),
    "target-encoder": create_entry(preprocessing.TargetEncoder(smooth=20.0), "codes"),
    "hash-encoder": prepare_hash_encoder,
    "top-categories": prepare_top_categories,
    "time-parts": prepare_time_parts,
    "train-test-split": prepare_split,
})
