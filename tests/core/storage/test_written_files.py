import pytest

import imbfw
from imbfw.core.storage.run_folder import OUTPUTS
from imbfw.core.storage.written_files import CHECKSUMS, WrittenFiles


@pytest.fixture
def run(small_graph, as_dataset, tmp_path):
    methods = [{"use": "knn"}, {"use": "knn", "name": "near", "n_neighbors": 1}]
    pipeline = imbfw.Pipeline(datasets=[as_dataset(small_graph)], methods=methods, baseline="near")
    return lambda: imbfw.run(pipeline, tmp_path)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_run_leaves_an_edited_file_alone_until_it_is_moved_away(run, tmp_path, contents, name):
    run()
    original = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(original + b"checked by me")
    before = contents(tmp_path, untouched=True)

    with pytest.raises(imbfw.ImbfwError, match=f"{name} has been edited"):
        run()
    assert contents(tmp_path, untouched=True) == before

    (tmp_path / name).rename(tmp_path / "mine")
    run()
    assert (tmp_path / name).read_bytes() == original


def test_a_file_that_the_user_put_into_an_unfinished_run_is_kept(run, tmp_path):
    run()
    for name in (*OUTPUTS, CHECKSUMS):
        (tmp_path / name).unlink()
    (tmp_path / "results.csv").write_text("mine")

    with pytest.raises(imbfw.ImbfwError, match="is not on record"):
        run()
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_an_edit_made_during_the_work_is_kept(tmp_path):
    files = WrittenFiles(tmp_path)
    files.write("a", "first")

    def slowly():
        yield "second"
        (tmp_path / "a").write_text("mine")

    with pytest.raises(imbfw.ImbfwError, match="has been edited"):
        files.write("a", slowly())
    assert (tmp_path / "a").read_text() == "mine"


def test_a_kill_between_the_record_and_the_file_does_not_look_like_an_edit(tmp_path):
    files = WrittenFiles(tmp_path)
    files.write("a", "first")
    files.write("a", "second")
    (tmp_path / "a").write_text("first")

    files.write("a", "third")

    assert (tmp_path / "a").read_text() == "third"
