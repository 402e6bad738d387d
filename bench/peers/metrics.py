from harness import main
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score


def create_entry(metric, weighted=False):
    def prepare_case(data):
        truth = data["truth"].astype("int8")
        weights = data["weights"] if weighted else None
        return lambda: metric(truth, data["scores"], sample_weight=weights), float

    return prepare_case


main({
    "auc": create_entry(roc_auc_score),
    "auc-weighted": create_entry(roc_auc_score, weighted=True),
    "average-precision": create_entry(average_precision_score),
    "log-loss": create_entry(log_loss),
})
