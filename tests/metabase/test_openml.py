"""OpenML's API, as a server on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import metasight as ms
from metasight.metabase import openml
from metasight.metabase.sources import find_sources

HEADER = """@relation r
@attribute row numeric
@attribute x numeric
@attribute side {left, right}
@attribute share {'5% off', '5% on'}
@data
"""
DENSE = HEADER + "0,1.5,left,?\n" + "1,2,left,'5% off'\n2,0,right,'5% on'\n" * 10
SPARSE = HEADER + "{1 1.5, 3 ?}\n" + "{0 1, 1 2}\n{0 2, 2 right, 3 '5% on'}\n" * 10
FLAGS = {"row": "is_row_identifier", "x": None, "side": None, "share": "is_target"}
CUT, SILENT = 3, 4


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves tables 1 and 2 whole, 3 cut short and 4 never. Yields the paths asked for."""
    asked, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            kind, _, number = self.path.rpartition("/")
            body = (SPARSE if number == "2" else DENSE).encode()
            if kind == "":
                about = {
                    "url": f"{openml.API}/file/{number}",
                    "md5_checksum": hashlib.md5(body).hexdigest(),
                }
                body = json.dumps({"data_set_description": about}).encode()
            elif kind == "/features":
                flags = ("is_target", "is_ignore", "is_row_identifier")
                features = [
                    {"name": name} | {flag: json.dumps(flag == own) for flag in flags}
                    for name, own in FLAGS.items()
                ]
                body = json.dumps({"data_features": {"feature": features}}).encode()
            elif int(number) == SILENT:
                over.wait()
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:-40] if self.path == f"/file/{CUT}" else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(openml, "API", f"http://127.0.0.1:{served.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
        yield asked
        over.set()
        served.shutdown()


@pytest.mark.parametrize("number", [1, 2])
def test_a_table_is_read_whole_and_fetched_once(server, number):
    (source,) = find_sources([f"openml:{number}"])
    found = source.read(None)
    assert found.X[:3].to_dict("list") == {"x": [1.5, 2, 0], "side": ["left", "left", "right"]}
    assert found.y.isna().tolist() == [True, *[False] * 20]
    assert found.y[1:3].tolist() == ["5% off", "5% on"]
    other = source.read("side")
    assert (other.y.name, list(other.X)) == ("side", ["x", "share"])
    assert len(server) == 3


def test_a_build_goes_on_past_a_cut_and_a_silent_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr(openml, "TIMEOUT_SECONDS", 0.5)
    tables = [f"openml:{number}" for number in (CUT, SILENT, 1)]
    built = ms.build(tmp_path / "base.db", tables, learners=["nb"], families=["general"], n_jobs=1)
    assert (built.done, built.failed) == (1, 2)
    assert "cut short" in built.notes[0]
    assert "timed out" in built.notes[1]
    base = ms.MetaBase(tmp_path / "base.db")
    assert base.datasets.loc["openml-1", ["openml_id", "rows"]].tolist() == [1, 20]
    assert base.scores.loc["openml-1", "nb"] == 1
    assert [path.name for path in (tmp_path / "cache" / "metasight-openml").iterdir()] == ["1"]
