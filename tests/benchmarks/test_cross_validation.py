"""10 × 10 cross-validation of five voters, against scikit-learn's plain kNN alone on the same folds."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import imbfw
from imbfw.core.evaluation.folds import folds
from imbfw.plugins import KNN, CrossValidation, MfeatFactors

VOTERS = ("majority", "hw-knn", "h-fnn", "nhbnn", "hiknn")


def test_five_voters_on_mfeat_factors(race, real_data):
    data, protocol = MfeatFactors().load(), CrossValidation(folds=10, repeats=10)

    class InMemory(imbfw.Dataset):
        """Neither side's time includes reading the file."""

        def load(self):
            return data

    methods = [KNN(name=voter, voter=voter, metric="manhattan") for voter in VOTERS]
    pipeline = imbfw.Pipeline(datasets=[InMemory(name="mfeat")], protocol=protocol, methods=methods)
    splits = [(fold.train.rows, fold.test.rows) for fold in folds(data, protocol, pipeline.seed, "mfeat")]
    x, y = data.features, data.labels

    def peer():
        model = KNeighborsClassifier(metric="manhattan")
        return np.concatenate([model.fit(x[train], y[train]).predict(x[test]) for train, test in splits])

    def check(results, theirs):
        ours = np.concatenate([unit.predicted for unit in results.units_of("mfeat", "majority")])
        assert len(results.units) == 500
        assert np.mean(ours == theirs) > 0.999  # distances tie, and scikit-learn breaks ties in no fixed way

    race(lambda: imbfw.run(pipeline), {"scikit-learn": peer}, 30, check)
