"""Opens the page in Chromium, which reports what it laid out."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import imbfw

MARKUP = "<img src=x onerror=alert(1)></text><script>"

# The report forbids scripts of its own, so a frame around it does the measuring.
FRAME = """<iframe src="run/report.html" width="1200" height="900" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector('pre').textContent = JSON.stringify({
    titles: all('figure > b').map(title => title.textContent),
    text: page.body.textContent,
    foreign: all('script, img, link, iframe').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: all('details[open] > div > figure svg').map(chart =>
      [...chart.querySelectorAll('.series')].some(series => series.getBBox().width > 0)),
  })"></iframe><pre></pre>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory, as_dataset, small_graph):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("Chromium is not installed")
    folder = tmp_path_factory.mktemp("report")
    graph = replace(small_graph, classes=("common", "middling", MARKUP))
    pipeline = imbfw.Pipeline(
        datasets=[as_dataset(graph, "graph"), as_dataset(replace(graph, graph=None), "table")],
        methods=[{"use": "gnn", "epochs": 20}, {"use": "knn", "name": MARKUP}, {"use": "knn", "voter": "majority"}],
        sweep={"backbone.layers": [1, 2, 3]},
    )
    imbfw.run(pipeline, folder / "run")
    (folder / "frame.html").write_text(FRAME)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--no-first-run", "--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, "--dump-dom", (folder / "frame.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom, re.DOTALL)[1]))


def test_the_scores_and_analyses_are_drawn(page):
    expected = {"Scores", "Recall / precision by class", "Class size, LDI and accuracy", "Accuracy by LDI"}
    expected |= {"Precision against recall", "Reliability", "Precision in the top k", "Operating points"}

    assert expected | {"Accuracy by depth", "Who loses with depth: rₙ", "Precision by point type"} <= {*page["titles"]}
    assert sum(page["drawn"]) >= 10
    assert page["overflow"] == 0


def test_users_text_stays_text_and_nothing_is_loaded(page):
    assert MARKUP in page["text"]
    assert page["foreign"] == 0
