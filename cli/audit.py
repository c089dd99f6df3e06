"""`imbfw audit`."""

import re
from pathlib import Path

from imbfw.cli.terminal import say, show_table, showing_progress
from imbfw.core.audit import Audit
from imbfw.core.audit.folder import REPORT, ROWS, AuditFolder
from imbfw.core.audit.words import shortened
from imbfw.core.data.dataset import Data

SUSPECTS_SHOWN = 5


def audit_data(data: Data, name: str, output: Path | None) -> None:
    stem = re.sub(r"[^\w-]", "_", name.partition(".")[0])[:50]
    folder = output or Path("audits", f"{stem}-{data.checksum[:8]}")
    AuditFolder(folder, data.checksum)  # a folder that would be refused is refused before the work
    say(f"{name}: {data.description}")
    with showing_progress():
        audit = Audit.of(data, name)
        audit.save(folder)
    for heading, sentences in audit.findings.by_heading().items():
        say(f"\n{heading}", "bold")
        for sentence in sentences:
            say(f"  {sentence}")
    rows = [[*map(shortened, row[:3]), f"{row.suspicion:.2f}"] for row in audit.ranking.most_suspect(SUSPECTS_SHOWN)]
    show_table("The most suspect labels", ["id", "label", "suggested", "suspicion"], rows, text_columns=3)
    say(f"\nOpen {folder / REPORT}. {folder / ROWS} ranks every {audit.subject.unit}, with the reason.")
