import subprocess
import sys

import pytest

from imbfw.core.components.registry import KINDS, installed


def test_the_list_of_names_imports_no_component():
    listed = subprocess.run([sys.executable, "-X", "importtime", "-m", "imbfw", "list"], capture_output=True, text=True)

    assert {name for kind in KINDS for name in installed().names(kind)} < set(listed.stdout.replace(",", " ").split())
    assert "imbfw.cli.catalogue" in listed.stderr
    assert not {"torch", "numpy", "imbfw.core.components.component"} & set(listed.stderr.split())


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_shows_each_of_its_components(cli, kind):
    result = cli("list", kind)

    assert (result.status, result.err) == (0, "")
    assert all(f"\n{name}: " in result.out for name in installed().names(kind))


def test_settings_come_with_their_defaults_and_choices(cli):
    words = " ".join(cli("list", "protocol").out.split())

    assert "ratios [0.65, 0.15, 0.2] The shares" in words
    assert "One of: random, given." in words


def test_a_misspelt_kind_gets_a_suggestion(cli):
    result = cli("list", "voters")

    assert (result.status, 'Did you mean "voter"?' in result.err) == (2, True)


@pytest.mark.parametrize("command", [["list"], ["list", "voter"], ["info"]])
def test_a_broken_plugin_is_named_and_stops_nothing(cli, install_plugin, command):
    install_plugin("faulty", "import no_such_module")

    result = cli(*command)

    assert (result.status, result.err.count('plugin "faulty" is broken')) == (0, 1)
