import json
import shutil

import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.reading import embedder
from imbfw.plugins import KNN, Table

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ANIMALS, FOODS = "dog cat horse rabbit tiger sheep", "bread cheese soup pasta rice pizza"
TRAIN = pd.DataFrame(
    {"body": [f"this is about {word}" for word in f"{ANIMALS} {FOODS}".split()], "kind": ["animal"] * 6 + ["food"] * 6}
)
NEW = pd.DataFrame({"body": ["this is about puppy", "this is about lasagna", None]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pytest.importorskip("sentence_transformers")
    try:
        model = embedder._loaded(NAME, True).model
    except imbfw.ImbfwError as error:
        pytest.skip(str(error))
    model.save(str(path := tmp_path_factory.mktemp("embedder")), create_model_card=False)
    return path


def fitted(name, path=None):
    return imbfw.fit(imbfw.Pipeline(datasets=[Table(x=TRAIN, embedder=str(name))], methods=[KNN(n_neighbors=3)]), path)


def test_a_saved_model_embeds_new_text_and_knows_words_that_training_lacked(folder, tmp_path):
    fitted(NAME, tmp_path / "model")
    model = imbfw.load(tmp_path / "model")

    assert model.predict(NEW).labels[:2].tolist() == [0, 1]
    assert model.predict(NEW, embedder=str(folder)).probabilities == pytest.approx(model.predict(NEW).probabilities)
    assert len(model.predict(NEW.tail(1)).labels) == 1


def test_only_a_name_that_the_user_gives_may_be_downloaded(folder, monkeypatch):
    model, asked = fitted(NAME), []

    def absent(name, **settings):
        asked.append((settings["local_files_only"], settings["trust_remote_code"]))
        raise OSError("not here")

    embedder._loaded.cache_clear()
    monkeypatch.setattr("sentence_transformers.SentenceTransformer", absent)

    with pytest.raises(ValueError, match=f'needs the embedder "{NAME}".*give it as `embedder`'):
        model.predict(NEW)
    with pytest.raises(ValueError, match="cannot load the embedder"):
        model.predict(NEW, embedder=NAME)
    assert asked == [(True, False), (False, False)]


def test_a_folders_own_code_is_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    modules = json.loads((copy / "modules.json").read_text())
    (copy / "modules.json").write_text(json.dumps([*modules[:-1], modules[-1] | {"type": "own.Module"}]))
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Module: pass\n")

    with pytest.raises(ValueError, match="cannot load the embedder"):
        fitted(copy)
    assert not (tmp_path / "ran").exists()


def test_another_embedder_is_refused(folder):
    model = fitted(folder)
    model.encoding.text.probe[:] = np.roll(model.encoding.text.probe, 1)
    embedder._loaded.cache_clear()

    with pytest.raises(ValueError, match="gives other vectors"):
        model.predict(NEW)


def test_texts_are_embedded_once(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    monkeypatch.setattr(embedder, "FEWEST_CACHED", 1)
    first = Table(x=TRAIN, embedder=NAME).load().columns[0].embeddings.vectors
    monkeypatch.delattr(embedder.Embedder, "_vectors")

    assert np.array_equal(Table(x=TRAIN, embedder=NAME).load().columns[0].embeddings.vectors, first)


def test_an_embedder_needs_text():
    with pytest.raises(ValueError, match="no column was found to hold any"):
        Table(x=TRAIN.assign(body=np.linspace(0, 1, 12)), embedder=NAME).load()
