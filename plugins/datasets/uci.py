"""The UCI tables of the hubness paper, as ARFF files."""

from typing import ClassVar

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import Data
from imbfw.core.reading.load import read_table
from imbfw.core.reading.settings import Reading
from imbfw.plugins.datasets.openml import arff_file
from imbfw.plugins.datasets.tabular import Tabular


class UCI(Tabular):
    stem: ClassVar[str]
    openml_id: ClassVar[int]

    def whole(self) -> Data:
        name = f"uci/{self.stem}.arff"
        try:
            path = arff_file(self.openml_id, name)
        except ImbfwError as error:  # each of these has its classes last, and needs no description
            raise ImbfwError(f"{error} The ARFF file alone, saved there as {name}, will do.") from error
        return read_table(path, Reading())


class Diabetes(UCI):
    """Pima Indians Diabetes: 768 patients, 8 measurements, 2 classes (Smith et al., 1988)."""

    stem: ClassVar[str] = "diabetes"
    openml_id: ClassVar[int] = 37


class Ecoli(UCI):
    """Ecoli: 336 proteins, 7 scores, 8 sites, two of which have 2 rows (Nakai; UCI)."""

    stem: ClassVar[str] = "ecoli"
    openml_id: ClassVar[int] = 39


class Glass(UCI):
    """Glass Identification: 214 fragments, 9 measurements, 6 types (German; UCI)."""

    stem: ClassVar[str] = "glass"
    openml_id: ClassVar[int] = 41


class Iris(UCI):
    """Iris: 150 flowers, 4 measurements, 3 species (Fisher; UCI)."""

    stem: ClassVar[str] = "iris"
    openml_id: ClassVar[int] = 61


class MfeatFactors(UCI):
    """Multiple Features: 2,000 handwritten digits as 216 profile correlations (Duin; UCI)."""

    stem: ClassVar[str] = "mfeat-factors"
    openml_id: ClassVar[int] = 12


class MfeatFourier(UCI):
    """Multiple Features: 2,000 handwritten digits as 76 Fourier coefficients (Duin; UCI)."""

    stem: ClassVar[str] = "mfeat-fourier"
    openml_id: ClassVar[int] = 14


class Segment(UCI):
    """Image Segmentation: 2,310 patches, 19 measurements, 7 surfaces (University of Massachusetts; UCI)."""

    stem: ClassVar[str] = "segment"
    openml_id: ClassVar[int] = 36


class Sonar(UCI):
    """Sonar: 208 echoes in 60 bands, from mines and rocks (Gorman and Sejnowski; UCI)."""

    stem: ClassVar[str] = "sonar"
    openml_id: ClassVar[int] = 40


class Vehicle(UCI):
    """Vehicle Silhouettes: 846 outlines, 18 measurements, 4 vehicles (Turing Institute; UCI)."""

    stem: ClassVar[str] = "vehicle"
    openml_id: ClassVar[int] = 54
