import numpy as np

import imbfw


class Centroids(imbfw.Expert):
    """Scores each class by how near its mean is."""

    def fit(self, train):
        return {"means": train.one_hot.T @ train.x / train.class_sizes[:, None]}

    def scores(self, learnt, x):
        return x @ learnt["means"].T - (learnt["means"] ** 2).sum(axis=1) / 2


class Radius(imbfw.Representation):
    """A row's distance from the mean of the training rows."""

    def fit(self, rows):
        return {"centre": rows.features.mean(axis=0)}

    def transform(self, learnt, rows):
        return np.linalg.norm(rows.features - learnt["centre"], axis=1, keepdims=True)
