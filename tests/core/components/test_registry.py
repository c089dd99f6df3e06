import subprocess
import sys

import pytest

import imbfw
from imbfw.core.components.component import component_class
from imbfw.core.components.registry import KINDS, installed

SQUARE_ROOT = """
    import numpy as np
    import imbfw

    class SquareRoot(imbfw.Sampler):
        def weights(self, train):
            return np.bincount(train.labels)[train.labels] ** -0.5

    @imbfw.hookimpl
    def imbfw_register(registry):
        registry.add("sampler", "{name}", "{target}")
"""


def pipeline(sampler):
    return imbfw.Pipeline(
        datasets=[{"use": "block-graph", "nodes": 300}], methods=[{"use": "grw", "sampler": sampler, "epochs": 2}]
    )


def test_a_plugin_is_usable_by_name(install_plugin):
    install_plugin("roots", SQUARE_ROOT.format(name="square-root", target="roots:SquareRoot"))

    results = imbfw.run(pipeline("square-root"))

    assert len(results.scores) == 1
    assert results.pipeline.resolved()["method"][0]["sampler"] == {"use": "square-root"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "no_such_module"),
        ("raise SystemExit(3)", "SystemExit"),
        ("nothing = 1", "imbfw_register"),
        (SQUARE_ROOT.format(name="square-root", target="faulty:Missing"), "Missing"),
        (SQUARE_ROOT.format(name="square-root", target="imbfw:Data"), "not a subclass"),
        (SQUARE_ROOT.format(name="square-root", target="faulty:SquareRoot").replace("weights", "wait"), "weights"),
        (SQUARE_ROOT.format(name="square-root", target="faulty:SquareRoot").replace('"sampler"', '"x"'), "no kind"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_only_its_users(install_plugin, source, cause):
    install_plugin("faulty", source)

    assert pipeline("w1").methods[0].sampler.use == "w1"
    with pytest.raises(imbfw.PipelineError, match=f'plugin "faulty" is broken.*{cause}'):
        pipeline("square-root")


def test_a_name_claimed_twice_is_refused_naming_both_owners(install_plugin):
    install_plugin("rival", SQUARE_ROOT.format(name="w2", target="rival:SquareRoot"))

    assert pipeline("w1").methods[0].sampler.use == "w1"
    with pytest.raises(imbfw.PipelineError, match='plugin "imbfw" and plugin "rival"'):
        pipeline("w2")


def test_listing_names_imports_no_component():
    script = (
        "import sys; from imbfw.core.components.registry import installed; installed().names('method');"
        "print([m for m in sys.modules if m in ('torch', 'numpy') or 'imbfw.plugins' in m and m.count('.') > 2])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in KINDS for name in installed().names(kind)])
def test_every_component_is_exported_and_documented(kind, name):
    found = component_class(kind, name)

    assert getattr(imbfw.plugins, found.__name__) is found
    assert found.__doc__
    assert [key for key, field in found.model_fields.items() if not field.description] == []


@pytest.mark.parametrize("name", imbfw.__all__)
def test_every_public_name_exists(name):
    assert getattr(imbfw, name) is not None


def test_public_modules_can_be_imported_from():
    from imbfw.hubness import skewness
    from imbfw.ops import knn

    assert (knn, skewness) == (imbfw.core.ops.knn, imbfw.core.neighbours.measures.skewness)
