import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

from imbfw.core.base.arrays import dense
from imbfw.core.data.scaling import Scaling, looks_like_counts

RNG = np.random.default_rng(0)
MEASURED = np.c_[RNG.normal(1e6, 3, (40, 3)), np.full(40, 0.1)]
COUNTS = sparse.csr_array(RNG.poisson(0.2, (40, 60)).astype(float))


@pytest.mark.parametrize(
    ("scale", "features", "reference"),
    [
        ("minmax", MEASURED, MinMaxScaler()),
        ("standard", MEASURED, StandardScaler()),
        ("standard", COUNTS, StandardScaler(with_mean=False)),
        ("minmax", COUNTS, MinMaxScaler()),
        ("row-sum", COUNTS, Normalizer("l1")),
    ],
)
def test_scaling_is_fitted_on_the_training_rows(scale, features, reference):
    scaled = Scaling.fit(scale, features[:30]).apply(features)

    assert sparse.issparse(scaled) == sparse.issparse(features)
    np.testing.assert_allclose(dense(scaled), reference.fit(dense(features[:30])).transform(dense(features)), atol=1e-8)


@pytest.mark.parametrize("counts", [COUNTS, COUNTS.toarray()])
def test_tfidf_damps_counts_and_gives_rows_of_length_one(counts):
    damped = np.log1p(COUNTS.toarray())

    scaled = Scaling.fit("tfidf", counts[:30]).apply(counts)

    np.testing.assert_allclose(dense(scaled), TfidfTransformer().fit(damped[:30]).transform(damped).toarray())


def test_a_measurement_among_indicators_is_centred_and_is_no_count():
    mixed = sparse.csr_array(np.c_[COUNTS.toarray(), RNG.normal(2000, 5, 40)])

    assert looks_like_counts(COUNTS)
    assert looks_like_counts(COUNTS.toarray())
    assert not looks_like_counts(mixed)
    assert abs(Scaling.fit("standard", mixed).apply(mixed).toarray()[:, -1].mean()) < 1e-9
