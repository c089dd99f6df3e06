"""The report of a run: which method to use, then a section for each data set."""

from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.sweep import value_text
from imbfw.core.report.advice import advice
from imbfw.core.report.classes import confusion_section, recall_table
from imbfw.core.report.curves import curve_section
from imbfw.core.report.graphs import graph_section
from imbfw.core.report.hubness import hubness_section
from imbfw.core.report.page import Section, Table, render_page
from imbfw.core.report.scores import caveats, legend, score_tables
from imbfw.core.report.sweeps import sweep_section


def render_run(results: Results) -> str:
    opening = Section("Which method to use", [text for dataset in results.data for text in advice(results, dataset)])
    return render_page("imbfw run", [opening, *(_dataset_section(results, dataset) for dataset in results.data)])


def _dataset_section(results: Results, dataset: str) -> Section:
    data, pipeline = results.data[dataset], results.pipeline
    protocol = {key: value for key, value in pipeline.protocol.resolved().items() if key not in pipeline.sweep}
    failures = {failure.key.method: str(failure) for failure in results.failures if failure.key.dataset == dataset}
    blocks: list[str | Table | Section] = [data.description, f"Protocol: {value_text(protocol)}.", *failures.values()]
    if results.methods_of(dataset):
        blocks += score_tables(results, dataset, with_seconds=True)
        blocks.append(f"Mean ± standard deviation on the test rows; the best is bold. {legend(results, [dataset])}")
        blocks += [*results.shortfalls(dataset), *caveats(results, dataset), *results.remarks(dataset)]
        blocks.append(recall_table(results, dataset))
        blocks.append(curve_section(results, dataset))
        if pipeline.sweep:
            blocks.append(sweep_section(results, dataset))
        blocks.append(confusion_section(results, dataset))
        blocks.append((hubness_section if data.graph is None else graph_section)(results, dataset))
    return Section(dataset, blocks)
