"""What a user can say about a file. Each setting is worked out from the file unless it is given."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from imbfw.core.base import limits
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import PIPELINE_FOLDER, InputFile, Settings
from imbfw.core.data.dataset import spelled


def _column(value: object) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ImbfwError(f"must be a column's name, or its position from 0. Got {value!r}.")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ImbfwError(f'"{name}" is no text encoding. Usual ones are "utf-8", "cp1252" and "utf-16".') from None
    return name


def _folder_or_name(name: str) -> str:
    """A folder is relative to the pipeline's file."""
    folder = (PIPELINE_FOLDER.get() or Path()) / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


ColumnKey = Annotated[str | int, PlainValidator(_column)]
ColumnKeys = Annotated[tuple[ColumnKey, ...], BeforeValidator(_listed)]
DateOrder = Literal["day-first", "month-first", "year-first"]


class Reading(Settings):
    label: ColumnKey | None = None
    """The column of classes, by name or by position from 0; the last one by default. Empty means unlabelled."""
    id: ColumnKey | None = None
    """The column that identifies rows."""
    split: ColumnKey | None = None
    """A column of train / val / test, for the protocol `given`."""
    time: ColumnKey | None = None
    """The column of dates or numbers that says when each row arose. Rows are then tested after those trained on."""
    group: ColumnKeys = ()
    """The column, or columns, that say whose each row is. No group then lies on both sides of a split."""
    positive: Annotated[str, BeforeValidator(spelled)] | None = None
    """Of two classes, the one that matters; the rarer by default."""
    ignore: ColumnKeys = ()
    """Columns that are no features."""
    keep: ColumnKeys = ()
    """Columns that are features although they seem only to number or name the rows."""
    categorical: ColumnKeys = ()
    """Columns that hold categories although they look like numbers or dates."""
    text: ColumnKeys = ()
    """Columns of text, whose words are features. Prose is found without the setting."""
    embedder: Annotated[str, Field(min_length=1), AfterValidator(_folder_or_name)] | None = None
    """A sentence-transformers model, by name or folder, that embeds the text too. It needs the extra [text]."""
    missing: Annotated[tuple[Annotated[str, BeforeValidator(str)], ...], BeforeValidator(_listed)] = ()
    """Further ways in which a missing value is written, such as "unknown" or -999."""
    spellings: Literal["merge", "keep"] | None = None
    """Whether labels such as "Billing" and "billing" are one class or two, where a file has both."""
    header: bool | None = None
    """Whether the columns have a row of names."""
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n\x00\x80-\U0010ffff]$')] | None = None
    """The one character between cells; " " stands for any run of blanks."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""
    date_order: DateOrder | None = None
    """How to read dates such as 01/02/2024 or 24-02-01."""
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    """The encoding of a text file that has no byte-order mark."""
    sheet: str | None = None
    """The sheet of a workbook; the first that holds a table by default."""
    label_file: InputFile | None = None
    """A file with one label on each line, for data that has none."""
    n_features: int | None = Field(default=None, ge=1, le=limits.MAX_COLUMNS)
    """The width of a libsvm file whose last columns are all zero."""
    source: ColumnKey | None = None
    """Of a graph's edges, the column in which each begins; found from the header by default."""
    target: ColumnKey | None = None
    """Of a graph's edges, the column in which each ends."""
    directed: bool | None = None
    """Whether the order of an edge's ends means something; by default, unless it only tells how they were stored."""
    edge_time: ColumnKey | None = None
    """The column that dates an edge; by default one of dates, or one that is named as a time."""
    edge_ignore: ColumnKeys = ()
    """Columns of the edges that are no attributes."""
    edge_keep: ColumnKeys = ()
    """Columns of the edges that are attributes although they seem to be ids."""
    edge_categorical: ColumnKeys = ()
    """Columns of the edges that hold types although they look like numbers or dates."""
    count_from: int | None = Field(default=None, ge=0, le=1)
    """Says that the edges name nodes by their position, counted from 0 or from 1."""
    unknown_ids: Literal["refuse", "drop"] | None = None
    """Whether edges that name no known node stop the command, as by default, or are left out."""
