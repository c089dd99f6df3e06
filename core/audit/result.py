from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from imbfw.core.audit.classes import ClassFacts, class_facts
from imbfw.core.audit.findings import Findings
from imbfw.core.audit.folder import REPORT, ROWS, AuditFolder, rows_of
from imbfw.core.audit.rows import Ranking, Row
from imbfw.core.audit.subject import Subject
from imbfw.core.audit.surroundings import Surroundings
from imbfw.core.audit.verdicts import Verdicts, judge
from imbfw.core.base.files import csv_text
from imbfw.core.base.outputs import names_a_table, write_table
from imbfw.core.base.progress import listener
from imbfw.core.base.seeds import generator
from imbfw.core.data.dataset import Data
from imbfw.core.ensemble.method import ensemble_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Printed, it gives its findings in words."""

    name: str
    subject: Subject
    verdicts: Verdicts
    surroundings: Surroundings | None

    @classmethod
    def of(cls, data: Data, name: str, seed: int = 0, experts: Any = None) -> "Audit":
        method, subject = ensemble_of(experts), Subject.of(data, name)
        verdicts = judge(subject, method, seed)
        with listener().track("Studying neighbours", None):
            return cls(name, subject, verdicts, Surroundings.of(subject, generator(seed, "surroundings")))

    @cached_property
    def findings(self) -> Findings:
        return Findings.of(self)

    @cached_property
    def class_facts(self) -> list[ClassFacts]:
        return class_facts(self.subject, self.verdicts, self.surroundings)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.subject, self.verdicts, self.surroundings)

    @cached_property
    def rows(self) -> "pd.DataFrame":
        """rows.csv, most suspect first. The index is the frame's, or else each row's position in the data."""
        import pandas as pd

        data, order = self.subject.data, self.ranking.order
        rows = pd.DataFrame(self.ranking, order if data.index is None else data.index[order], Row._fields)
        if data.class_values is not None and data.class_values.dtype != object:
            for column in ("label", "suggested"):
                labels = pd.Index(data.classes).get_indexer(rows[column])
                values = data.class_values if labels.min() >= 0 else pd.array(data.class_values)  # which can hold gaps
                rows[column] = pd.api.extensions.take(values, labels, allow_fill=True)
        return rows

    @cached_property
    def classes(self) -> "pd.DataFrame":
        """A row for each class, rarest first."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.class_facts))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write rows.csv and report.html. Given a table's name, such as rows.xlsx, write the rows alone as that."""
        from imbfw.core.audit.page import render_audit

        if names_a_table(Path(folder)):
            columns = dict(zip(Row._fields, np.array(list(self.ranking), object).T, strict=True))
            write_table(Path(folder), rows_of(self.subject.data.checksum), columns)
            return
        target = AuditFolder(Path(folder), self.subject.data.checksum)
        target.write(ROWS, csv_text(Row._fields, self.ranking))
        target.write(REPORT, render_audit(self))

    def __repr__(self) -> str:
        topics = self.findings.by_heading().items()
        paragraphs = ("\n  ".join([heading, *sentences]) for heading, sentences in topics)
        return "\n\n".join([f"{self.name}: {self.subject.data.description}", *paragraphs])
