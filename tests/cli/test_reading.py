from pathlib import Path

import pytest

from imbfw import ImbfwError
from imbfw.cli.reading import read_input, settings_of


def test_a_repeated_setting_makes_a_list_and_a_comma_does_not():
    settings = settings_of(["ignore=a,b", "ignore=2", "date-order=day-first", "delimiter=tab"], label="y", id=None)

    assert settings == {"label": "y", "ignore": ["a,b", "2"], "date_order": "day-first", "delimiter": "\t"}


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("a;y\n1,234;p\n2;q\n", "--set decimal=,"),
        ("x,day,y\n1,01/02/2024,p\n1,03/04/2024,q\n", "--set date_order=day-first"),
        ("a,y\ninf,p\n2,q\n", "--set missing=inf"),
        ("a,y\n1,Spam\n2,spam\n", "--set spellings=merge"),
        ("a,b,y\n", "--set header=false"),
        ("a,y\n1,p\n2,p\n", "--label COLUMN"),
    ],
)
def test_a_message_says_how_to_give_its_setting(tmp_path, content, option):
    (tmp_path / "rows.csv").write_text(content)

    with pytest.raises(ImbfwError) as refusal:
        read_input(tmp_path / "rows.csv", None, [], label=None)

    assert str(refusal.value).endswith(option)


def test_audit_gets_the_graph_that_its_options_describe(cli, monkeypatch):
    calls = []
    monkeypatch.setattr("imbfw.cli.audit.audit_data", lambda *arguments: calls.append(arguments))
    Path("nodes.csv").write_text("kind,key,size,note\np,u,1.5,a\nq,v,2.5,a\n")
    Path("edges.csv").write_text("u,v\n")

    options = "--label 0 --id key --edges edges.csv --set ignore=note --output out"
    cli("audit", "nodes.csv", *options.split())

    ((data, name, output, _),) = calls
    assert (data.classes, data.features.tolist(), data.graph.indices.tolist()) == (("p", "q"), [[1.5], [2.5]], [1, 0])
    assert (name, output) == ("nodes.csv", Path("out"))
