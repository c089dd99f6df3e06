"""`imbfw audit`."""

import re
from pathlib import Path

from imbfw.cli.components import name_or_table
from imbfw.cli.output import output_name, talking_beside
from imbfw.cli.terminal import say, show_table, showing_progress
from imbfw.core.audit import Audit
from imbfw.core.audit.folder import REPORT, ROWS, AuditFolder, rows_of
from imbfw.core.audit.words import shortened
from imbfw.core.base.outputs import check_table, names_a_table
from imbfw.core.data.dataset import Data

SUSPECTS_SHOWN = 5


def audit_data(data: Data, name: str, output: Path | None, experts: list[str]) -> None:
    stem = re.sub(r"[^\w-]", "_", name.partition(".")[0])[:50]
    folder = output or Path("audits", f"{stem}-{data.checksum[:8]}")
    if rows_alone := names_a_table(folder):  # an output that would be refused is refused before the work
        check_table(folder, rows_of(data.checksum))
    else:
        AuditFolder(folder, data.checksum)
    with talking_beside(folder):
        say(f"{name}: {data.description}")
        with showing_progress():
            audit = Audit.of(data, name, experts=[name_or_table("--expert", one) for one in experts])
    audit.save(folder)
    with talking_beside(folder):
        _show(audit)
        opening, rows = ("", output_name(folder)) if rows_alone else (f"Open {folder / REPORT}. ", folder / ROWS)
        say(f"\n{opening}{rows} ranks every {audit.subject.unit}, with the reason.")


def _show(audit: Audit) -> None:
    for heading, sentences in audit.findings.by_heading().items():
        say(f"\n{heading}", "bold")
        for sentence in sentences:
            say(f"  {sentence}")
    rows = [[*map(shortened, row[:3]), f"{row.suspicion:.2f}"] for row in audit.ranking.most_suspect(SUSPECTS_SHOWN)]
    show_table("The most suspect labels", ["id", "label", "suggested", "suspicion"], rows, text_columns=3)
