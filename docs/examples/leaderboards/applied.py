"""Score one model on ten mixed tables, each under the same stratified 70 : 30 splits.

Usage: python applied.py FOLDER auto|catboost|lightgbm [SPLITS [TABLE...]]
It prints a line of CSV for each table and split. docs/auto-tables.md says where the tables come from.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import train_test_split

TABLES = {  # the file, the label, and the columns that name a row or give the label away
    "claims": ("claims.csv.gz", "FraudFound_P", "PolicyNumber"),
    "bank": ("bank.csv.gz", "deposit", "duration"),
    "adult": ("adult.csv.gz", "14", ""),
    "shoppers": ("shoppers.csv.gz", "Revenue", ""),
    "caravan": ("caravan.csv.gz", "Purchase", "rownames"),
    "crashes": ("crashes.csv.gz", "dead", "rownames|weight|injSeverity|caseid"),
    "loans": ("loans.csv.gz", "loan_status", "rownames|balance|paid_.*"),
    "thyroid": ("thyroid.npz", "y", ""),
    "aloi": ("aloi.npz", "y", ""),
    "cards": ("cards.parquet", "label", "Unnamed.*"),
}


def read(path: Path, label: str, left_out: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Classes are numbered from the largest."""
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            frame = pd.DataFrame(arrays["X"]).assign(y=arrays["y"])
    elif path.suffix == ".parquet":
        frame = pd.read_parquet(path)
    else:
        frame = pd.read_csv(path, header=None if label.isdecimal() else 0)
    frame.columns = frame.columns.astype(str)
    labels = frame.pop(label)
    return frame.loc[:, ~frame.columns.str.fullmatch(left_out)], labels.value_counts().index.get_indexer(labels)


def probabilities(model: str, train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    words = train.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    if model == "catboost":
        from catboost import CatBoostClassifier

        train, test = (part.fillna(dict.fromkeys(words, "")) for part in (train, test))
        classifier = CatBoostClassifier(cat_features=words, verbose=0, allow_writing_files=False)
    elif model == "lightgbm":
        from lightgbm import LGBMClassifier

        train, test = (part.astype(dict.fromkeys(words, "category")) for part in (train, test))
        classifier = LGBMClassifier(verbosity=-1)
    else:
        from imbfw import AutoClassifier

        classifier = AutoClassifier()
    return classifier.fit(train, labels).predict_proba(test)


def main(folder: str, model: str, splits: str = "1", *names: str) -> None:
    print("table,model,split,average_precision,log_loss,mean_over_share,cpu_seconds")
    for name in names or TABLES:
        file, label, left_out = TABLES[name]
        frame, labels = read(Path(folder, file), label, left_out)
        for split in range(int(splits)):
            train, test, known, truth = train_test_split(
                frame, labels, test_size=0.3, stratify=labels, random_state=split
            )
            start, found = time.process_time(), probabilities(model, train, known, test)
            seconds, classes = time.process_time() - start, range(found.shape[1] == 2, found.shape[1])
            precision = np.mean([average_precision_score(truth == one, found[:, one]) for one in classes])
            ratio = (1 - found[:, 0].mean()) / np.mean(truth > 0)
            loss = log_loss(truth, found / found.sum(axis=1, keepdims=True))
            print(f"{name},{model},{split},{precision:.4f},{loss:.5f},{ratio:.3f},{seconds:.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
