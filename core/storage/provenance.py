"""What a run's results depend on: its settings, its data and the code of its components."""

import json
import platform
import re
from collections.abc import Collection, Iterator, Mapping
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

from imbfw.core.components.component import Settings
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.storage import code_identity as code

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # in the text of an object, and another in each process


def versions(packages: Collection[str] = ()) -> dict[str, str]:
    """Of Python, imbfw and its libraries, and of the plugins among `packages`."""
    found = {
        "python": platform.python_version(),
        **{name: version(name) for name in ("imbfw", *code.LIBRARIES.values())},
    }
    if others := set(packages) - {"imbfw"}:
        plugins = [point.dist for point in entry_points(group="imbfw") if point.module.partition(".")[0] in others]
        found |= {one.name: one.version for one in plugins if one}
    return found


def provenance(pipeline: Pipeline, data: dict[str, Data], device: str) -> dict[str, Any]:
    """Runs with equal `fingerprint` may share units."""
    state = snapshot(pipeline)
    packages = code.packages_of(state.definitions)
    # The checksums stand for the data sets' settings, so that a project can be moved and still resume.
    settings = _ADDRESS.sub("", json.dumps({**pipeline.resolved(), "dataset": list(data)}))
    facts = {
        "device": device,
        "settings_sha256": code.sha256([settings.encode()]),
        "versions": versions(packages),
        "data_sha256": {name: one.checksum for name, one in data.items()},
        "code_sha256": {name: code.source_sha256(name) for name in packages},
    }
    return {"fingerprint": code.sha256([json.dumps(facts).encode(), state.sha256.encode()]), **facts}


def snapshot(pipeline: Pipeline) -> code.Snapshot:
    """What the text of the methods' and the protocol's settings does not show."""
    swept = [part for trial in pipeline.trials for part in (trial.protocol, trial.method)]
    return code.Snapshot({id(value): value for value in _hidden(swept)}.values())


def _hidden(value: Any) -> Iterator[object]:
    """Classes, the checksums of files, and objects such as an estimator."""
    if isinstance(value, Settings):
        yield type(value)
        yield from _hidden([inner for _, inner in value])
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _hidden(inner)
    elif isinstance(value, Path):
        yield code.sha256([value.read_bytes()] if value.is_file() else [])
    elif not isinstance(value, str | int | float | None):
        yield value
