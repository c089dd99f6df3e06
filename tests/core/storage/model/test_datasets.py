import numpy as np

import imbfw
from imbfw.plugins import KNN, Table


def test_a_data_set_of_files_is_read_as_the_models_own_file_was(tmp_path):
    rows = [f"{amount};{'low' if row < 10 else 'high'}" for row, amount in enumerate(["1,25"] * 10 + ["1200,5"] * 10)]
    (tmp_path / "old.csv").write_text("\n".join(["amount;kind", *rows]))
    (tmp_path / "new.csv").write_text("amount;kind\n1,250;low\n1,300;low\n")
    model = imbfw.fit(imbfw.Pipeline(datasets=[Table(path=tmp_path / "old.csv")], methods=[KNN(voter="majority")]))

    found = model.predict(Table(path=tmp_path / "new.csv"))

    assert np.array_equal(found.predicted, ["low", "low"])
