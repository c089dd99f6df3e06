"""A run's predictions, a row for each test row of each unit: as a data frame, and as the text of predictions.csv."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, blocks
from imbfw.core.base.files import LINE_END, ROWS_AT_ONCE, csv_lines
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.pool import Pool
from imbfw.core.evaluation.unit import Key, Unit

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (*Key._fields, "id", "label", "predicted", "confidence", "p_positive")


def predictions_frame(datasets: Mapping[str, Data], all_units: Sequence[Unit]) -> "pd.DataFrame":
    import pandas as pd

    frames = []
    for data, units in _by_dataset(datasets, all_units):
        pool, keys = Pool.of(units, data), pd.DataFrame([unit.key for unit in units])
        frame = keys.take(np.repeat(np.arange(len(units)), [len(unit.rows) for unit in units])).reset_index(drop=True)
        classes = np.array(data.classes, object) if data.class_values is None else data.class_values
        columns = [_ids(data)[pool.rows], classes[pool.labels], classes[pool.predicted], *_probabilities(pool, data)]
        frames.append(frame.assign(**dict(zip(COLUMNS[len(Key._fields) :], columns, strict=False))))
    for column in ("id", "label", "predicted"):
        if len({frame[column].dtype for frame in frames}) > 1:  # or pandas would turn 1 into 1.0
            frames = [frame.astype({column: object}) for frame in frames]
    columns = list(_header(datasets))
    return pd.concat(frames, ignore_index=True).reindex(columns=columns) if frames else pd.DataFrame(columns=columns)


def predictions_csv(datasets: Mapping[str, Data], all_units: Sequence[Unit]) -> Iterator[str]:
    """In pieces. Each id and class is quoted once, however many units show it."""
    header = _header(datasets)
    yield ",".join(header) + LINE_END
    for data, units in _by_dataset(datasets, all_units):
        names = np.array([f",{name}" for name in csv_lines(zip(data.classes))], object)
        tested = np.zeros(len(data), bool)
        for unit in units:
            tested[unit.rows] = True
        ids = _ids(data)[tested].tolist()
        starts = np.empty(len(data), object)
        starts[tested] = list(map(str, ids)) if type(ids[0]) is int and data.index is None else csv_lines(zip(ids))
        starts[tested] += names[data.labels[tested]]
        end = "," * (header == COLUMNS and data.positive is None) + LINE_END
        for block in blocks(len(units), len(units[0].rows), ROWS_AT_ONCE):
            some, pool = units[block], Pool.of(units[block], data)
            keys = np.array([f"{key}," for key in csv_lines(unit.key for unit in some)], object)
            cells = [keys.repeat([len(unit.rows) for unit in some]), starts[pool.rows], names[pool.predicted]]
            cells += [*map(_as_cells, _probabilities(pool, data)), np.full(len(pool.rows), end, object)]
            yield "".join(np.column_stack(cells).ravel().tolist())


def _by_dataset(datasets: Mapping[str, Data], all_units: Sequence[Unit]) -> Iterator[tuple[Data, list[Unit]]]:
    for name, data in datasets.items():
        if units := [unit for unit in all_units if unit.key.dataset == name]:
            yield data, units


def _header(datasets: Mapping[str, Data]) -> tuple[str, ...]:
    return COLUMNS if any(data.positive is not None for data in datasets.values()) else COLUMNS[:-1]


def _ids(data: Data) -> Any:
    if data.ids is not None:
        return data.ids.astype(object)
    return data.row_ids if data.index is None else data.index.to_flat_index()


def _probabilities(pool: Pool, data: Data) -> list[Floats]:
    """Of the predicted class, which need not be the likeliest; then of the positive class, if there is one."""
    confidence = pool.probabilities[np.arange(len(pool.rows)), pool.predicted]
    return [confidence] if data.positive is None else [confidence, pool.probabilities[:, data.positive]]


def _as_cells(values: Floats) -> NDArray[Any]:
    """With the digits that give each single-precision value back, so that the file has the rows' ranking."""
    distinct, which = np.unique(values, return_inverse=True)
    short = distinct.astype(np.float64).round(6)  # 0.2, not 0.200000003
    exact = np.where(short.astype(distinct.dtype) == distinct, short, distinct)
    return np.array([f",{value:.9g}" for value in exact.tolist()], object)[which]
