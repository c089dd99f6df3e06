"""A pipeline: data sets, a protocol and methods, from Python objects or a TOML file."""

import tomllib
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from imbfw.core.base.errors import Fault, ImbfwError, PipelineError, suggestion
from imbfw.core.components.component import PIPELINE_FOLDER, NamedComponent, Settings
from imbfw.core.components.dataset import Dataset
from imbfw.core.components.faults import faults_of
from imbfw.core.components.method import Method
from imbfw.core.components.protocol import Protocol
from imbfw.core.evaluation.sweep import Trial, flattened, trials

PROVENANCE = "provenance"  # the table of a resolved pipeline that describes a run and sets nothing


class Pipeline(Settings):
    """Every data set meets every method, on the same splits."""

    model_config = ConfigDict(populate_by_name=True)

    seed: int = Field(default=0, ge=0)
    datasets: tuple[Dataset, ...] = Field(alias="dataset")
    protocol: Protocol = Field(default="holdout")  # type: ignore[assignment]
    methods: tuple[Method, ...] = Field(alias="method")
    baseline: str | None = None
    """The name of the method that the others are tested against."""
    sweep: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to try for settings of the methods or the protocol, such as `n_neighbors` or `backbone.layers`."""

    @cached_property
    def trials(self) -> list[Trial]:
        return trials(self.methods, self.protocol, self.sweep)

    def resolved(self) -> dict[str, Any]:
        return {key: value for key, value in super().resolved().items() if value != {}}

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Pipeline":
        path = Path(path)
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ImbfwError(f"cannot read {path}: {error.strerror}. `imbfw init` writes a pipeline.") from error
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise ImbfwError(f"{path} is not TOML in UTF-8: {error}") from error
        settings.pop(PROVENANCE, None)
        token = PIPELINE_FOLDER.set(path.parent)
        try:
            pipeline = cls(**settings)
            _ = pipeline.trials  # swept paths are relative to this file too
            return pipeline
        except PipelineError as error:
            raise PipelineError(str(path), error.faults) from None
        finally:
            PIPELINE_FOLDER.reset(token)

    @field_validator("datasets", "methods", mode="wrap")
    @classmethod
    def _distinct_names(cls, value: Any, handler: Any) -> Any:
        entries = list(value) if isinstance(value, list | tuple) else [value]
        if not entries:
            raise ImbfwError("is empty. Add at least one.")
        faults: list[Fault] = []
        try:
            value = handler(entries)
        except ValidationError as error:
            faults += faults_of(error)
        titles = [_title(entry) for entry in entries]
        for position, title in enumerate(titles):
            if title and title in titles[:position]:
                faults.append(Fault(f"[{position}].name", f'"{title}" is taken. Give each entry a `name` of its own.'))
        if faults:
            raise PipelineError(cls.__name__, faults)
        return value

    @field_validator("baseline")
    @classmethod
    def _names_a_method(cls, name: str | None, info: ValidationInfo) -> str | None:
        titles = [method.title for method in info.data.get("methods", ())]
        if name is not None and titles and name not in titles:
            raise ImbfwError(f'no method of this pipeline is named "{name}". {suggestion(name, titles)}')
        return name

    @field_validator("sweep", mode="wrap")
    @classmethod
    def _fits_the_methods(cls, sweep: Any, handler: Any, info: ValidationInfo) -> Any:
        sweep = handler(flattened(sweep) if isinstance(sweep, Mapping) else sweep)
        if sweep and {"methods", "protocol"} <= info.data.keys():
            trials(info.data["methods"], info.data["protocol"], sweep)
        return sweep


def _title(entry: object) -> object:
    """Works on faulty entries too, so that a repeated name is reported along with the other faults."""
    if isinstance(entry, Mapping):
        return entry.get("name") or entry.get("use")
    return entry.title if isinstance(entry, NamedComponent) else entry
