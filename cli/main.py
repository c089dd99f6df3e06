"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.startup import importing

app = typer.Typer(
    help="Classify and audit graphs and wide tables whose rare classes matter.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Device = Annotated[str, typer.Option(help="cpu, or cuda for a GPU.")]
Edges = Annotated[Path | None, typer.Option(metavar="FILE", help="A graph's edges: two columns of node ids.")]
IdColumn = Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="The column that identifies rows.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="How to read DATA, such as ignore=notes, decimal=, or date_order=day-first. May be repeated.",
    ),
]


@app.command()
def run(
    pipeline: Annotated[Path, typer.Argument(help="A TOML file; `imbfw init` writes one.")],
    output: Annotated[Path | None, typer.Option(help="The run's folder.  [default: runs/NAME-FINGERPRINT]")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Local processes, which divide the threads among them.")] = 1,
    device: Device = "cpu",
    cluster: Annotated[str | None, typer.Option(help="A Ray address, or local for a private Ray.")] = None,
) -> None:
    """Run every method of a pipeline on every data set, and compare them."""
    with importing():
        from imbfw.cli.run import run_pipeline
        from imbfw.core.base.outputs import names_a_table

    if output and names_a_table(output):
        raise ImbfwError(f"a run writes a folder, and {output} names a table. Name a folder; it will hold results.csv.")
    raise typer.Exit(run_pipeline(pipeline, output, jobs, device, cluster))


@app.command()
def audit(
    data: Annotated[Path, typer.Argument(help="A table, or the nodes of a graph.")],
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A name, or a position from 0.  [default: the last column]")
    ] = None,
    id_column: IdColumn = None,
    edges: Edges = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder for report.html and rows.csv; or a file or -, for the rows alone."
        ),
    ] = None,
    assignments: Assignments = None,
    experts: Annotated[
        list[str] | None,
        typer.Option(
            "--expert",
            metavar="NAME",
            help='A model that judges the labels: a name or a TOML table. Repeat it for more; "default" is the usual.',
        ),
    ] = None,
) -> None:
    """Find the classes at risk and the labels that may be wrong."""
    with importing():
        from imbfw.cli.audit import audit_data
        from imbfw.cli.reading import read_input

    audit_data(read_input(data, edges, assignments or [], label=label, id=id_column), data.name, output, experts or [])


@app.command()
def fit(
    pipeline: Annotated[Path, typer.Argument(help="A TOML file with one data set and one method.")],
    model: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    device: Device = "cpu",
) -> None:
    """Fit a method on every labelled row, and save it."""
    with importing():
        from imbfw.cli.models import fit_model

    fit_model(pipeline, model, device)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A file that `imbfw fit` wrote.")],
    data: Annotated[Path, typer.Argument(help="A table, the nodes of a graph, or a pipeline with one data set.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .tsv, .jsonl, .parquet or .xlsx, or -.")],
    edges: Edges = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Only the rows that have no label.")] = False,
    id_column: IdColumn = None,
    assignments: Assignments = None,
    decision: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="""In place of the model's own: a name, or a table such as '{use = "recall", at_least = 0.9}'.""",
        ),
    ] = None,
    device: Device = "cpu",
) -> None:
    """Write each row's predicted class, and a probability for each class."""
    with importing():
        from imbfw.cli.models import predict_rows

    predict_rows(model, data, edges, output, unlabelled, assignments or [], id_column, decision, device)


@app.command("list")
def list_components(
    kind: Annotated[str | None, typer.Argument(help="Such as dataset, method or voter; shows all settings.")] = None,
) -> None:
    """Show the installed components and their settings."""
    from imbfw.cli.catalogue import show_components

    show_components(kind)


@app.command()
def init(path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("pipeline.toml")) -> None:
    """Write a starter pipeline."""
    from imbfw.cli.starter import write_starter

    write_starter(path)


@app.command()
def info() -> None:
    """Show versions, what was built, and what can run here."""
    from imbfw.cli.info import show_info

    show_info()


def main() -> None:
    atexit.register(gc.freeze)  # or else the last collection walks through every module
    try:
        app(prog_name="imbfw")
    except ImbfwError as error:
        from imbfw.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
