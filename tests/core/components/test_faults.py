import pytest
from pydantic import Field, NonNegativeInt

import imbfw
from imbfw.core.components.component import Settings


class Sample(Settings):
    sizes: tuple[NonNegativeInt, ...] | dict[str, NonNegativeInt] = ()
    values: tuple[int, ...] = Field(default=(1,), min_length=1)
    rate: float = 0.0


@pytest.mark.parametrize(
    ("settings", "key", "message"),
    [
        ({"sizes": "big"}, "sizes", 'must be a list or a table, got "big".'),
        ({"sizes": [1, -2]}, "sizes[1]", "must be at least 0, got -2."),
        ({"sizes": {"rare": 0.5}}, "sizes.rare", "must be a whole number, got 0.5."),
        ({"values": []}, "values", "is empty. Give at least one value."),
        ({"rate": "high"}, "rate", 'must be a number, got "high".'),
        ({"rat": 1}, "rat", 'is not a setting here. Did you mean "rate"?'),
    ],
)
def test_a_fault_has_the_users_key_and_plain_words(settings, key, message):
    with pytest.raises(imbfw.PipelineError) as raised:
        Sample(**settings)

    assert raised.value.faults == [(key, message)]
