"""The steps and model sizes of examples/clicks.ts in pandas, scikit-learn and LightGBM.

node scripts/peer.ts bench/studies/clicks.py file.csv trees rounds
"""

import resource
import sys
import time

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, TargetEncoder

path, tree_count, round_count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
TEXT = "site_id site_domain site_category app_id app_domain app_category device_id device_ip device_model".split()
stage_start = time.perf_counter()


def report_stage(stage, scores=()):
    global stage_start
    print(f"| {stage} | {time.perf_counter() - lap_start:.1f} | {' | '.join(f'{score:.4f}' for score in scores)} |")
    stage_start = time.perf_counter()


def to_categorical(column):
    codes, levels = pd.factorize(column)
    return pd.Categorical.from_codes(codes, levels)


print("| Stage | Seconds | Accuracy | Precision | Recall | AUC | Log loss |\n" + "| --- " * 7 + "|")
# Factorizing afterwards is faster than dtype="category", which sorts a million addresses in each chunk's union.
clicks = pd.read_csv(path, usecols=lambda name: name != "id", dtype=dict.fromkeys(TEXT, object))
for name in TEXT:
    clicks[name] = to_categorical(clicks[name])
report_stage("read")

clicks.describe(), clicks["click"].value_counts(), clicks.groupby("site_category")["click"].agg(["size", "mean"])
levels = {name: len(clicks[name].value_counts()) for name in clicks.columns.drop(["click", "hour"])}
high_cardinality, low_cardinality = [name for name in levels if levels[name] > 50], [name for name in levels if levels[name] <= 50]
report_stage("explore")

train, test = train_test_split(clicks, test_size=0.1, stratify=clicks["click"], random_state=0)
fit_split, validation = train_test_split(train, test_size=0.1, stratify=train["click"], random_state=0)
y, validation_y, truth = (split["click"].to_numpy() for split in (fit_split, validation, test))
del clicks
report_stage("split")

target_encoder = TargetEncoder(smooth=20.0)
one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)


def encode_split(split, is_fitting):
    def codes(names):
        return np.column_stack([split[name].cat.codes if name in TEXT else split[name] for name in names])

    hours, distinct = pd.factorize(split["hour"])
    times = pd.to_datetime(distinct.astype(str), format="%y%m%d%H")
    rates = target_encoder.fit_transform(codes(high_cardinality), y) if is_fitting else target_encoder.transform(codes(high_cardinality))
    rate_levels = 1 + np.digitize(rates - y.mean(), [-0.04, -0.02, 0.02, 0.04])
    indicators = one_hot.fit_transform(codes(low_cardinality)) if is_fitting else one_hot.transform(codes(low_cardinality))
    return np.hstack([np.column_stack([times.hour, times.dayofweek])[hours], rate_levels, indicators], dtype=np.float32)


def select_uncorrelated(x):
    # By blocks, because np.corrcoef would copy the whole matrix as doubles.
    center = x.mean(axis=0, dtype=np.float64)
    blocks = (x[start : start + 50_000] - center for start in range(0, len(x), 50_000))
    products = sum(block.T @ block for block in blocks)
    correlations, retained_columns = abs(products) / np.sqrt(np.outer(products.diagonal(), products.diagonal())), []
    for column in range(x.shape[1]):
        if not (correlations[column, retained_columns] > 0.8).any():
            retained_columns.append(column)
    return retained_columns


scaler = MinMaxScaler(copy=False)
x = scaler.fit_transform(encode_split(fit_split, True))
retained_columns = select_uncorrelated(x)
x = x.take(retained_columns, axis=1)
validation_x, test_x = (scaler.transform(encode_split(split, False)).take(retained_columns, axis=1) for split in (validation, test))
del fit_split, validation
report_stage("prepare")


def evaluate_model(name, model, rows):
    probability = model.predict_proba(rows)[:, 1]
    predicted = probability > 0.5
    metrics.confusion_matrix(truth, predicted)
    by_label = [score(truth, predicted) for score in (metrics.accuracy_score, metrics.precision_score, metrics.recall_score)]
    report_stage(name, [*by_label, metrics.roc_auc_score(truth, probability), metrics.log_loss(truth, probability)])


evaluate_model("random forest", RandomForestClassifier(tree_count, max_depth=12, min_samples_leaf=20, n_jobs=-1).fit(x, y), test_x)
evaluate_model("logistic regression", LogisticRegression().fit(x, y), test_x)
evaluate_model("SGD", SGDClassifier(loss="log_loss", max_iter=5, tol=None).fit(x, y), test_x)
boosting_model = lightgbm.LGBMClassifier(n_estimators=round_count, verbose=-1)
boosting_model.fit(x, y, eval_X=(x, validation_x), eval_y=(y, validation_y), callbacks=[lightgbm.early_stopping(30, verbose=False)])
evaluate_model("boosting", boosting_model, test_x)
del x
raw_table_model = lightgbm.LGBMClassifier(n_estimators=round_count, verbose=-1).fit(train.drop(columns="click"), train["click"])
evaluate_model("boosting on the raw table", raw_table_model, test.drop(columns="click"))
print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB")
