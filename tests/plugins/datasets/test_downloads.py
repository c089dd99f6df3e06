"""Every address here is that of a server on this machine."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from imbfw import ImbfwError
from imbfw.plugins.datasets import download, flickr, openml, reddit, transfer, uci

X, Y = np.arange(1.0, 9).reshape(4, 2), [0, 1, 1, 0]
ADJACENCY = sparse.coo_matrix(([1, 1, 1], ([0, 1, 2], [1, 0, 3])), (4, 4))


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves `files` by path, after the `failures`: each a status, a body and headers. "/cut" breaks off half way."""
    files, failures, asked, waits = {}, [], [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body, headers = failures.pop(0) if failures else (200, files.get(self.path), {})
            if body is None:
                return self.send_error(404)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body) * (1 + (self.path == "/cut"))} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("IMBFW_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(download, "cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=waits.append))
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setattr(openml, "ADDRESS", url)
        yield SimpleNamespace(url=url, files=files, failures=failures, asked=asked, waits=waits)
        http.shutdown()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def test_the_data_folder_comes_first_then_the_cache_then_the_address(server, tmp_path):
    server.files["/a"] = b"downloaded"

    for _ in range(2):
        assert download.fetch("set/a", f"{server.url}/a", hashlib.sha256(b"downloaded").hexdigest()).is_file()
    (tmp_path / "data/set").mkdir(parents=True)
    (tmp_path / "data/set/a").write_text("by hand")

    assert download.fetch("set/a", f"{server.url}/a").read_text() == "by hand"
    assert server.asked == ["/a"]


@pytest.mark.parametrize(("path", "tries"), [("/absent", 1), ("/cut", 4), ("/other", 1)])
def test_a_failed_download_leaves_nothing_and_says_where_to_put_the_file(server, tmp_path, path, tries):
    server.files.update({"/cut": b"half", "/other": b"other"})

    with pytest.raises(ImbfwError, match=r"by hand.*cache.set.a, or as set/a"):
        download.fetch("set/a", server.url + path, hashlib.sha256(b"half").hexdigest())

    assert len(server.asked) == tries
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_passing_failures_are_waited_out(server):
    server.files["/a"] = b"whole"
    server.failures += [(503, b"", {}), (429, b"", {"Retry-After": 9999}), (200, b"who", {"Content-Length": 5})]

    assert download.fetch("a", f"{server.url}/a", hashlib.sha256(b"whole").hexdigest()).read_bytes() == b"whole"
    assert server.waits == [1, transfer.LONGEST_WAIT, 4]


@pytest.mark.parametrize(
    ("status", "body", "shown"),
    [
        (412, b'{"error": {"code": "111", "message": "Unknown dataset"}}', "412 .*Unknown dataset"),
        (503, b"<html><style>p {}</style><p>Down for\n\x1b<b>repair</b>", r"503 \(Down for repair\)"),
        (200, b"<!DOCTYPE html><p>Sign in", r"not the data \(Sign in\)"),
        (200, b'{"error": "Try later"}', "not the data .*Try later"),
    ],
)
def test_the_servers_explanation_is_shown_and_not_kept(server, tmp_path, status, body, shown):
    server.failures += [(status, body, {})] * 4

    with pytest.raises(ImbfwError, match=shown):
        openml.OpenML(id=7).load()

    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_a_file_without_a_checksum_is_kept_only_if_it_is_whole(server, name, save):
    whole = saved(save, np.ones(500))
    flipped = [whole[:2000] + b"?" + whole[2001:]] * (name == "a.npz")  # an .npy file has no CRC
    for damaged in (b"", b"Quota exceeded", whole[:-10], *flipped):
        server.files["/a"] = damaged
        with pytest.raises(ImbfwError, match="damaged"):
            download.fetch(name, f"{server.url}/a")
    server.files["/a"] = whole

    assert download.fetch(name, f"{server.url}/a").read_bytes() == whole


def assert_small_graph(data):
    assert (data.features.tolist(), data.labels.tolist()) == (X.tolist(), Y)
    assert data.graph.indices.tolist() == [1, 0, 3, 2]
    assert [part.tolist() for part in vars(data.split).values()] == [[0, 2], [3], [1]]


def test_flickr(server, monkeypatch):
    contents = {
        "adj_full.npz": saved(sparse.save_npz, ADJACENCY.tocsr()),
        "feats.npy": saved(np.save, X),
        "class_map.json": b'{"2": 1, "0": 0, "3": 0, "1": 1}',
        "role.json": b'{"tr": [2, 0], "va": [3], "te": [1]}',
    }
    server.files.update({f"/d?id={key}&confirm=t": contents[name] for name, key in flickr.FILES.items()})
    monkeypatch.setattr(flickr, "ADDRESS", f"{server.url}/d")

    assert_small_graph(flickr.Flickr().load())


def test_reddit(server, monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("reddit_data.npz", saved(np.savez, feature=X, label=Y, node_types=[1, 3, 1, 2]))
        archive.writestr("reddit_graph.npz", saved(sparse.save_npz, ADJACENCY))
    server.files["/reddit.zip"] = packed.getvalue()
    monkeypatch.setattr(reddit, "ADDRESS", f"{server.url}/reddit.zip")
    monkeypatch.setattr(reddit, "cache", download.cache)

    assert_small_graph(reddit.Reddit().load())


ARFF = b"""@relation r
@attribute y {p,q}
@attribute 'a,b' {u,v}
@attribute z {r,s}
@attribute x real
@data
p,u,s,1.5
q,v,r,2.5
p,v,r,-9
"""


@pytest.fixture
def on_openml(server):
    """Loads data set 7, which has these facts in its description."""

    def load(facts, **settings):
        facts = facts | {"url": f"{server.url}/file", "md5_checksum": hashlib.md5(ARFF).hexdigest()}
        server.files.update({"/7": json.dumps({"data_set_description": facts}).encode(), "/file": ARFF})
        return openml.OpenML(id=7, **settings).load()

    return load


@pytest.mark.parametrize(
    ("target", "ignored", "settings", "classes", "features"),
    [
        ("y", ["z"], {}, "pq", ["a,b", "x"]),
        ("a,b", '"y","z"', {}, "uv", ["x"]),
        ("y, z", None, {"label": "z"}, "rs", ["a,b", "x"]),
        ("y,z", None, {"label": 0, "keep": "z"}, "pq", ["a,b", "z", "x"]),
        (None, "a,b", {"label": "y"}, "pq", ["z", "x"]),
    ],
)
def test_openml_follows_the_description(on_openml, target, ignored, settings, classes, features):
    data = on_openml({"default_target_attribute": target, "ignore_attribute": ignored}, **settings)

    assert (data.classes, [column.name for column in data.columns]) == (tuple(classes), features)


@pytest.mark.parametrize(("target", "named"), [("y,z", 'the targets "y", "z"'), ("", "no target"), (None, "no target")])
def test_openml_guesses_no_target(on_openml, target, named):
    with pytest.raises(ImbfwError, match=f"names {named} .*Set `label`"):
        on_openml({"default_target_attribute": target})


def test_openml_takes_the_reading_settings(on_openml):
    data = on_openml({"default_target_attribute": "y"}, missing=-9, ignore=["a,b", "z"])

    np.testing.assert_array_equal(data.features, [[1.5], [2.5], [np.nan]])


def test_an_arff_file_without_its_description_needs_a_label(server, tmp_path):
    (tmp_path / "data/openml").mkdir(parents=True)
    (tmp_path / "data/openml/7.arff").write_bytes(ARFF)

    assert openml.OpenML(id=7, label="y").load().classes == ("p", "q")
    assert server.asked == []
    with pytest.raises(ImbfwError, match=r"or as openml/7.json in the folder that IMBFW_DATA names.$"):
        openml.OpenML(id=7).load()
    with pytest.raises(ImbfwError, match=r"The ARFF file alone, saved there as uci/iris\.arff"):
        uci.Iris().load()
