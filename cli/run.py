"""`imbfw run`."""

from pathlib import Path

from rich.text import Text

from imbfw.cli.terminal import complain, plain, say, show_table, showing_progress, warn_of_broken_plugins
from imbfw.core.base.startup import importing
from imbfw.core.evaluation.metrics import HEADLINES
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.summary import legend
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
    for dataset in results.data:
        _show_scores(results, dataset)
        for remark in results.remarks(dataset):
            say(remark, "dim")
    if marks := legend([one for name in results.data for one in results.summaries(name)], results.pipeline.baseline):
        say(f"\n{marks}")
    for cause in results.causes_of_failure():
        complain(cause)
    say(f"\nResults are in {results.folder}; open report.html there.")
    return FAILED if results.failures else 0


def _show_scores(results: Results, dataset: str) -> None:
    rows: list[list[str | Text]] = [
        [
            summary.method,
            *(plain(summary.text(name), "bold" if name in summary.best_in else "") for name in HEADLINES),
            summary.count,
        ]
        for summary in results.summaries(dataset)
    ]
    show_table(dataset, ["method", *HEADLINES.values(), "runs"], rows)
