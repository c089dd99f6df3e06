"""`imbfw fit` and `imbfw predict`."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from imbfw.cli.output import output_name, talking_beside
from imbfw.cli.reading import naming_options, settings_of
from imbfw.cli.terminal import complain, say, show_table, showing_progress
from imbfw.core.data.dataset import spelled
from imbfw.core.storage.model import fit, load
from imbfw.core.storage.model.drift import DriftWarning
from imbfw.core.storage.model.predictions import check_output


def fit_model(pipeline: Path, path: Path, device: str) -> None:
    with showing_progress():
        model = fit(pipeline, path, device=device)
    with talking_beside(path):
        if choice := model.fitted.info.get("choice"):
            say(str(choice))
        say(f"{model.method.title} is fitted and saved as {output_name(path)}. `imbfw predict` applies it.")


def predict_rows(
    model: Path,
    data: Path,
    edges: Path | None,
    output: Path,
    unlabelled: bool,
    assignments: Sequence[str],
    id_column: str | None,
    device: str,
) -> None:
    settings = settings_of(assignments, id=id_column)
    check_output(output, [model, data, *filter(None, [edges])])
    loaded = load(model)
    with (
        showing_progress(),
        nullcontext() if data.suffix == ".toml" else naming_options("id"),
        warnings.catch_warnings(record=True, action="always", category=DriftWarning) as caught,
    ):
        predictions = loaded.predict(data, edges, unlabelled=unlabelled, device=device, **settings)
    predictions.to_csv(output)
    counts = sorted(predictions.counts.items(), key=lambda pair: -pair[1])
    shown = [[spelled(name), f"{count:,}"] for name, count in counts[:20]]
    if others := counts[20:]:
        shown.append([f"{len(others):,} other classes", f"{sum(count for _, count in others):,}"])
    with talking_beside(output):
        show_table("Predicted", ["class", "rows"], shown)
        say(f"\nWrote {len(predictions):,} row{'s' * (len(predictions) > 1)} to {output_name(output)}.")
    for warning in caught or ():
        complain(f"Warning: {warning.message}", "yellow")
