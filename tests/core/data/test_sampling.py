import numpy as np
import pytest

from imbfw.core.data.sampling import Sample


def test_the_first_rows_of_a_sample_hold_rare_classes_whole():
    sample = Sample.draw(np.repeat([0, 1, 2], [500, 100, 5]), np.random.default_rng(0))

    assert sorted(sample.positions) == list(range(605))
    assert np.bincount(sample.labels[:65]).tolist() == [30, 30, 5]
    assert np.bincount(sample.labels[:65], sample.stands_for(65)) == pytest.approx([500, 100, 5])
