"""`imbfw fit` and `imbfw predict`."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from imbfw.cli.components import name_or_table
from imbfw.cli.output import output_name, talking_beside
from imbfw.cli.reading import naming_options, settings_of
from imbfw.cli.terminal import complain, say, show_table, showing_progress
from imbfw.core.components.decision import DecisionWarning
from imbfw.core.data.dataset import spelled
from imbfw.core.storage.model import fit, load
from imbfw.core.storage.model.drift import DriftWarning
from imbfw.core.storage.model.predictions import check_output


def fit_model(pipeline: Path, path: Path, device: str) -> None:
    with showing_progress(), _warnings() as caught:
        model = fit(pipeline, path, device=device)
    with talking_beside(path):
        for learnt in (model.fitted, model.decider.rule):
            if choice := learnt.info.get("choice"):
                say(str(choice))
        say(f"{model.method.title} is fitted and saved as {output_name(path)}. `imbfw predict` applies it.")
    _show(caught)


def predict_rows(
    model: Path,
    data: Path,
    edges: Path | None,
    output: Path,
    unlabelled: bool,
    assignments: Sequence[str],
    id_column: str | None,
    decision: str | None,
    device: str,
) -> None:
    settings = settings_of(assignments, id=id_column)
    check_output(output, [model, data, *filter(None, [edges])])
    loaded = load(model)
    chosen = None if decision is None else name_or_table("--decision", decision)
    with showing_progress(), nullcontext() if data.suffix == ".toml" else naming_options("id"), _warnings() as caught:
        predictions = loaded.predict(data, edges, unlabelled=unlabelled, decision=chosen, device=device, **settings)
    predictions.to_csv(output)
    counts = sorted(predictions.counts.items(), key=lambda pair: -pair[1])
    shown = [[spelled(name), f"{count:,}"] for name, count in counts[:20]]
    if others := counts[20:]:
        shown.append([f"{len(others):,} other classes", f"{sum(count for _, count in others):,}"])
    with talking_beside(output):
        show_table("Predicted", ["class", "rows"], shown)
        say(f"\nWrote {len(predictions):,} row{'s' * (len(predictions) > 1)} to {output_name(output)}.")
    _show(caught)


@contextmanager
def _warnings() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        for category in (DriftWarning, DecisionWarning):
            warnings.simplefilter("always", category)
        yield caught


def _show(caught: list[warnings.WarningMessage]) -> None:
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        complain(f"Warning: {message}", "yellow")
