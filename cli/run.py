"""`imbfw run`."""

from pathlib import Path

from imbfw.cli.terminal import complain, plain, say, show_table, showing_progress, warn_of_broken_plugins
from imbfw.core.base.startup import importing
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.results import Results
from imbfw.core.running.runner import Run

FAILED, INTERRUPTED = 1, 130


def run_pipeline(path: Path, output: Path | None, jobs: int, device: str, cluster: str | None) -> int:
    """The exit status."""
    warn_of_broken_plugins()
    try:
        with showing_progress():
            with importing():
                pipeline = Pipeline.from_toml(path)
            run = Run(pipeline, str(path), jobs, device, cluster)
            results = run.execute(output or Path("runs", f"{path.stem}-{run.provenance['fingerprint'][:8]}"))
    except KeyboardInterrupt:
        complain("Interrupted. The same command resumes from the units that had finished.", "yellow")
        return INTERRUPTED
    _show_scores(results)
    for cause in results.causes_of_failure():
        complain(cause)
    say(f"\nResults are in {results.folder}; open report.html there.")
    return FAILED if results.failures else 0


def _show_scores(results: Results) -> None:
    from imbfw.core.report.scores import caveats, legend, score_tables

    for dataset in results.data:
        for position, table in enumerate(score_tables(results, dataset)):
            rows = [
                [cell if isinstance(cell, str) else plain(cell.text, "bold" * cell.bold) for cell in row]
                for row in table.rows
            ]
            show_table("" if position else dataset, table.header, rows)
        for caveat in caveats(results, dataset):
            say(caveat)
        for remark in results.remarks(dataset):
            say(remark, "dim")
        for shortfall in results.shortfalls(dataset):
            complain(f"Warning: {shortfall}", "yellow")
    if marks := legend(results, list(results.data)):
        say(f"\n{marks}")
