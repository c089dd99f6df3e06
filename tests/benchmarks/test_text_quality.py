"""`auto` on raw files of text, against a tuned linear SVM on the same splits."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from imbfw.core.data.dataset import Split
from imbfw.core.ensemble.decider import Decider
from imbfw.core.evaluation.folds import folds
from imbfw.core.reading.load import read_data
from imbfw.plugins.methods.auto.method import Auto
from imbfw.plugins.protocols.given import Given

FOLDER = Path(os.environ.get("IMBFW_DATA", "")) / "applied" / "text"
REVIEWS = ["Title", "Review Text"]
# The file, its label, the columns that give the label away, and the columns that the SVM is told are text
SETS = {
    "bird-strikes": ("bird-strikes", "effect", [], ["remarks"]),
    "clothing-class": ("clothing", "Class Name", ["Clothing ID", "Division Name", "Department Name"], REVIEWS),
    "clothing-recommended": ("clothing", "Recommended IND", ["Rating"], REVIEWS),
    "banking77": ("banking77", "category", [], ["text"]),
}

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs the text data under IMBFW_DATA")


def frame_and_split(name):
    """The published split, or else a stratified quarter of the labelled rows for testing."""
    file, label, leaks, _ = SETS[name]
    frame = pd.read_csv(FOLDER / f"{file}.csv.gz", keep_default_na=False, na_values=[""]).drop(columns=leaks)
    if "part" in frame:
        return frame, *(np.flatnonzero(frame["part"] == part) for part in ("train", "test"))
    return frame, *quartered(np.flatnonzero(frame[label].notna()), frame[label])


def quartered(rows, labels):
    """The rows of a class too small to divide are all for training."""
    small = labels.iloc[rows].map(labels.iloc[rows].value_counts()).to_numpy() < 4
    train, test = train_test_split(rows[~small], test_size=0.25, stratify=labels.iloc[rows[~small]], random_state=0)
    return np.sort(np.append(train, rows[small])), np.sort(test)


def macro_f1(truth, predicted):
    return 100 * f1_score(truth, predicted, labels=np.unique(truth), average="macro")


def svm_score(name):
    frame, train, test = frame_and_split(name)
    _, label, _, texts = SETS[name]
    y, x = frame[label].astype(str), frame.drop(columns=[label, "part", "rownames", "Unnamed: 0"], errors="ignore")
    x[texts] = x[texts].fillna("")
    if "date" in x:
        x["date"] = pd.to_datetime(x["date"]).astype("int64")
    numbers = list(x.select_dtypes("number"))
    grams = {"word": (1, 2), "char_wb": (2, 5)}
    steps = [
        (f"{column} {kind}", TfidfVectorizer(analyzer=kind, ngram_range=sizes, min_df=2, sublinear_tf=True), column)
        for column in texts
        for kind, sizes in grams.items()
    ]
    steps.append(("numbers", make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers))
    steps.append(("categories", OneHotEncoder(handle_unknown="ignore"), list(x.columns.difference(texts + numbers))))
    encoder = ColumnTransformer(steps, sparse_threshold=1).fit(x.iloc[train])
    features, others = encoder.transform(x).tocsr(), encoder.output_indices_["numbers"].start

    def score(fitted, scored, cost, weight):
        weighted = features.copy()
        if weight != 1:
            weighted.data[weighted.indices >= others] *= weight
        model = LinearSVC(C=cost, class_weight="balanced", random_state=0).fit(weighted[fitted], y.iloc[fitted])
        return macro_f1(y.iloc[scored], model.predict(weighted[scored]))

    inner, weights = quartered(train, y), (0.3, 0.1, 1) if numbers else (1,)
    tried = {(cost, weights[0]): score(*inner, cost, weights[0]) for cost in (0.01, 0.03, 0.1, 0.3, 1)}
    cost = max(tried, key=tried.get)[0]
    tried |= {(cost, weight): score(*inner, cost, weight) for weight in weights[1:]}
    return score(train, test, *max(tried, key=tried.get))


def auto_score(name, **settings):
    file, label, leaks, _ = SETS[name]
    _, train, test = frame_and_split(name)
    data = read_data(FOLDER / f"{file}.csv.gz", label=label, ignore=leaks, **settings)
    data = replace(data, split=Split(train, train[:0], test))
    (fold,) = folds(data, Given(), 0, name, only=[(0, 0)])
    method, task = Auto(), fold.task()
    fitted = method.fit(task)
    predicted = Decider.fit(method, task, fitted, fold.classes).labels(method.predict(fitted, fold.test))
    return macro_f1(data.labels[fold.test_rows], fold.classes[predicted])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_auto_is_above_a_tuned_svm_on_each_set_and_by_two_points_on_their_mean():
    scores = pd.DataFrame({name: {"auto": auto_score(name), "svm": svm_score(name)} for name in SETS}).T
    print(scores.round(1))

    leads = scores["auto"] - scores["svm"]
    assert leads.min() > 0
    assert leads.mean() >= 2


def test_an_embedder_lifts_banking77():
    pytest.importorskip("sentence_transformers")

    score = auto_score("banking77", embedder="sentence-transformers/all-MiniLM-L6-v2")
    print(f"{score:.1f}")

    assert score >= 94.3
