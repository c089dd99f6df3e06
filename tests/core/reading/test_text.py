import numpy as np
import pandas as pd
import pytest

import imbfw
from imbfw.core.base.arrays import dense
from imbfw.core.reading import ngrams
from imbfw.core.reading.encoding import Encoding
from imbfw.plugins import GNN, KNN, Graph, Sklearn, Table

ROWS = 240
ALPHABETS = {
    "Latin": ("abcdefghijklmnop", " "),
    "Cyrillic": ("абвгдежзиклмнопр", " "),
    "Devanagari": (["कि", "का", "गु", "चे", "जो", "ति", "दा", "नु", "पे", "बो"], " "),
    "Chinese": ("我你他的是不了人在有这中大来上国个到说们", ""),
    "Thai": (["กา", "ขี", "คู", "งา", "จี", "ชู", "ดา", "ตี", "นู", "บา"], ""),
}


def tickets(seed, telling="text", script="Latin"):
    """Either a few of the words or one of the numbers tells the team. The numbers are far larger than any weight."""
    (letters, blank), rng = ALPHABETS[script], np.random.default_rng(seed)
    words = np.array(["".join(one) for one in np.random.default_rng(0).choice(list(letters), (120, 3))])
    team, chosen = np.arange(ROWS) % 2, rng.integers(8, 120, (ROWS, 9))
    numbers = rng.normal(size=(ROWS, 3))
    if telling == "text":
        chosen[:, :3] = rng.integers(4, size=(ROWS, 3)) + 4 * team[:, None]
    else:
        numbers[:, 0] += 6 * team
    frame = pd.DataFrame(1e6 * numbers, columns=["amount", "age", "size"])
    return frame.assign(body=[blank.join(rng.permutation(words[row])) for row in chosen], team=team)


def fitted(dataset, method):
    return imbfw.fit(imbfw.Pipeline(datasets=[dataset], methods=[method]))


def accuracy(model, frame, *edges):
    return np.mean(model.predict(frame.drop(columns="team"), *edges).labels == frame["team"])


@pytest.mark.parametrize("script", ALPHABETS)
def test_prose_is_found_and_learnt_from_in_any_script(script):
    table = Table(x=tickets(0, script=script)[["body", "team"]])

    assert table.load().columns[0].kind == "text"
    assert accuracy(fitted(table, KNN()), tickets(1, script=script)) > 0.85


@pytest.mark.parametrize("telling", ["text", "number"])
@pytest.mark.parametrize(
    "method",
    [KNN(), KNN(scale="standard"), Sklearn(scale="standard"), GNN(backbone="mlp", epochs=30), imbfw.plugins.Auto()],
    ids=["knn", "scaled knn", "sklearn", "network", "auto"],
)
def test_neither_text_nor_numbers_drown_the_other(method, telling, tmp_path):
    fitted(Table(x=tickets(0, telling)), method).save(tmp_path / "model")

    assert accuracy(imbfw.load(tmp_path / "model"), tickets(1, telling)) > 0.8


@pytest.mark.parametrize(
    "method", [GNN(backbone="graphsage", epochs=30), imbfw.plugins.Auto()], ids=["network", "auto"]
)
def test_nodes_may_have_text(method):
    edges = np.random.default_rng(0).integers(ROWS, size=(2, ROWS))

    model = fitted(Graph(graph=edges, x=tickets(0)), method)

    assert accuracy(model, tickets(1), edges[:, ::2]) > 0.9


def test_an_estimator_reads_a_frames_text():
    train, test = tickets(0), tickets(1)

    model = imbfw.AutoClassifier().fit(train[["body"]], train["team"])

    assert model.score(test[["body"]], test["team"]) > 0.95


def test_short_text_needs_the_setting_and_equal_text_has_equal_values(read):
    content = "title,kind\n" + "".join(f"fault{row % 9},{row % 2}\n" for row in range(10))

    data = read(content, text="title")

    assert data.columns[0].kind == "text"
    assert data.features[0] == data.features[9] != data.features[1]
    with pytest.raises(ValueError, match=r'left out as row names: "title".*`text`'):
        read(content.replace("fault0,1", "fault9,1"))


def test_no_word_outside_the_training_rows_changes_their_features():
    frame, train = tickets(0), np.arange(100)
    changed = frame.assign(body=frame["body"].where(frame.index < 100, "zebra quokka " + frame["body"].str[::-1]))

    views = [Encoding.fit(data, train).view(data) for data in (Table(x=one).load() for one in (frame, changed))]

    assert np.array_equal(dense(views[0].features[train]), dense(views[1].features[train]))


def test_a_row_is_predicted_alike_alone_and_without_any_text():
    model, new = fitted(Table(x=tickets(0)), Sklearn()), tickets(1).head(3).assign(body=["abc", None, "404"])

    alone = [model.predict(new.iloc[[row]]).probabilities[0] for row in range(3)]

    assert np.array(alone) == pytest.approx(model.predict(new).probabilities)


def test_the_width_is_bounded_and_each_block_has_its_share(monkeypatch):
    monkeypatch.setattr(ngrams, "MOST_TERMS", 150)
    data = Table(x=tickets(0)).load()

    view = Encoding.fit(data, np.arange(ROWS)).view(data)

    assert [block.stop - block.start for block in view.blocks] == [3, 150, 150, 150, 0]
    for block in (view.blocks.words, view.blocks.characters):
        assert (dense(view.features[:, block]) ** 2).sum(axis=1) == pytest.approx(1 / 2.7, abs=1e-5)


def test_n_grams_are_those_of_scikit_learn():
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = ["the cat sat", "the the hat", "a cat"]
    peer = TfidfVectorizer(analyzer="char_wb", ngram_range=ngrams.CHARACTERS, sublinear_tf=True, norm=None)

    weights = ngrams.Terms.fit("characters", texts).weights(texts)

    assert weights.toarray() == pytest.approx(peer.fit_transform(texts).toarray(), abs=1e-6)


def test_letter_case_width_and_curly_quotes_make_no_difference():
    terms = ngrams.Terms.fit("words", ["it won't open"])

    assert np.array_equal(*terms.weights(["it won't open", "ＩＴ  WON’T\nOpen"]).toarray())


def test_only_short_texts_get_pairs_of_words():
    assert ngrams.Terms.fit("pairs", ["refunded, my card"]).terms == ["card my", "card refun", "my refun"]
    assert ngrams.Terms.fit("pairs", ["my card " * 20]).terms == []


def test_the_audit_calls_only_equal_tickets_copies():
    from imbfw.core.audit.subject import Subject

    frame = tickets(0)[["body", "team"]]
    frame.loc[1, "body"] = frame.loc[0, "body"] + " x"
    frame.loc[[7, 9], "body"] = min(frame["body"])
    frame.loc[[20, 21], "body"] = None

    subject = Subject.of(Table(x=frame).load(), "tickets")

    assert [group.tolist() for group in subject.repeats] == [np.flatnonzero(frame["body"] == frame["body"][7]).tolist()]
    assert subject.blank_rows.tolist() == [20, 21]
