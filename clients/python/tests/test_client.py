import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from conftest import code_of

import chilpan


def token():
    return Path(".chilpan/token").read_text().strip()


def test_an_entry_comes_back_as_it_was_posted(client):
    fields = {"data": {"n": [0, None]}, "key": "k", "scope": "s", "tags": ["a"], "confidence": 0, "pinned": True}
    posted = client.post("b", "note", "칠판\n🙂", **fields)
    assert posted.model_dump(include={"text", *fields}) == fields | {"text": "칠판\n🙂"}
    assert client.entry(posted.id) == posted


def test_entries_follow_pages(client):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda n: client.post("b", "note", str(n)).id, range(120)))
    client.post("b", "other", "x")
    assert sorted(entry.id for entry in client.entries("b", kinds=["note"])) == sorted(ids)


def test_search_and_view(client):
    wanted = client.post("b", "fact", "A lease lasts 15 seconds.")
    long = client.post("b", "essay", "On the lease. " + "Filler follows here. " * 500)
    scoped = client.post("b", "fact", "The lease of Acme ends in May.", scope="acme")
    assert {hit.id for hit in client.search("b", "lease", kinds=["fact"])} == {wanted.id, scoped.id}
    view = client.view("b", "lease", budget=100)
    assert wanted.text in view.text and "Acme" not in view.text and long.text not in view.text
    assert 0 < view.tokens <= 100
    assert "Acme" in client.view("b", "lease", scope="acme").text
    assert code_of(lambda: list(client.entries("b", scope=""))) == "invalid"
    assert code_of(client.post, "b", "fact", "Whose is this?", scope="") == "invalid"
    assert client.view("b", "zebra", kinds=["none"]).included == []


def test_a_literal_search_leaves_out_related_entries(client):
    match = client.post("b", "fact", "A lease lasts 15 seconds.")
    related = client.post("b", "fact", "So renew it in time.", parent=match.id, cites=[match.id])
    assert [hit.id for hit in client.search("b", "lease")] == [match.id]
    assert [hit.id for hit in client.search("b", "lease", literal=False)] == [match.id, related.id]


def test_query(client):
    for value in (0.1, 0.2):
        client.post("b", "deal", "A deal.", data={"value": value, "id": 9007199254740993})
    assert client.query("b", "select count(*) as n, sum(value) as total from deal") == [{"n": 2, "total": 0.3}]
    assert client.query("b", 'select distinct "data.id" as id from deal') == [{"id": 9007199254740993}]
    assert [row["table"] for row in client.query("b")] == ["deal"]
    with pytest.warns(UserWarning, match="data.id"):
        assert client.query("b", "select 1 from deal where id = 7") == []
    assert code_of(client.query, "b", "delete from deal") == "invalid"


def test_retract(client):
    first, second, kept = (client.post("b", "note", f"lease {n}") for n in range(3))
    assert client.retract(first).retracted and client.retract(second.id).retracted
    assert list(client.entries("b")) == [kept]
    assert client.entry(first.id).retracted
    assert code_of(client.retract, "e99") == "not_found"


def test_errors_have_the_servers_codes(site, client):
    client.post("b", "note", "x", key="k", if_version=0)
    assert code_of(client.post, "b", "note", "y", key="k", if_version=0) == "conflict"
    assert code_of(client.entry, "e99") == "not_found"
    assert code_of(client.entry, "e1/retract") == "invalid"
    assert code_of(client.post, "no spaces", "note", "x") == "invalid"
    assert code_of(client.post, "b", "note", data={1, 2}) == "invalid"
    assert code_of(client.post, "b", "note", "\ud800") == "invalid"
    assert code_of(client.run, "goal", board="b") == "invalid"
    assert code_of(next, client.watch("missing")) == "not_found"
    assert code_of(chilpan.Client(token="wrong").entry, "e1") == "unauthorized"
    site.crash()
    assert code_of(chilpan.Client(patience=0).entry, "e1") == "unavailable"


def test_finding_the_server(site, client, tmp_path, monkeypatch):
    entry, secret = client.post("b", "note", "x"), token()
    assert code_of(chilpan.Client, site.url) == "unauthorized"
    assert code_of(chilpan.Client, "localhost:7420", token=secret) == "invalid"
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(chilpan.Error, match="coordinator serve --http"):
        chilpan.Client(patience=0).entry(entry.id)
    assert chilpan.Client(dir=tmp_path / ".chilpan").entry(entry.id) == entry
    monkeypatch.setenv("CHILPAN_DIR", str(tmp_path / ".chilpan"))
    assert chilpan.Client().entry(entry.id) == entry
    monkeypatch.delenv("CHILPAN_DIR")
    monkeypatch.setenv("CHILPAN_URL", site.url + "/")
    monkeypatch.setenv("CHILPAN_TOKEN", secret)
    assert chilpan.Client().entry(entry.id) == entry


def test_a_write_whose_reply_is_lost_in_a_crash_lands_once(site, client):
    statuses = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: self.headers[name] for name in ("Authorization", "Idempotency-Key")}
            answer = httpx.post(site.url + self.path, content=body, headers=headers, trust_env=False)
            statuses.append(answer.status_code)
            if len(statuses) == 1:
                site.restart()
                return
            self.send_response(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

    with HTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        posted = chilpan.Client(f"http://127.0.0.1:{relay.server_port}", token=token()).post("b", "note", "once")
        relay.shutdown()
    assert statuses == [200, 200]
    assert list(client.entries("b")) == [posted]


def test_watch_has_no_gap_or_repeat_across_crashes(site, client):
    client.post("b", "note", "before")
    changes = client.watch("b")
    seen, posted = [], []
    for crash in range(3):
        posted += [client.post("b", "note", f"{crash}\u2028{n}\n") for n in range(3)]
        client.post("elsewhere", "note", "x")
        seen += itertools.islice(changes, 2)
        site.crash()
        posted.append(chilpan.Entry(**site.cli("post", "--board", "b", "--kind", "note", "with no server")[0]))
        site.serve()
    seen += itertools.islice(changes, len(posted) - len(seen))
    assert [change.entry for change in seen] == posted
    assert next(client.watch("b", after=seen[4].seq)) == seen[5]


def test_run_of_a_built_in_team(site, client):
    source = client.post("docs", "passage", "A lease lasts 15 seconds.")
    started = client.start("How long is a lease?", team="quotes", reads=["docs"])
    with pytest.raises(TimeoutError):
        client.wait(started.id, timeout=0)
    site.spawn("agent", "--team", "quotes")
    run = client.wait(started.id)
    assert (run.state, run.result.cites) == ("done", [source.id])
    assert [(s.id, s.kind, s.text) for s in run.sources] == [(source.id, "passage", source.text)]
    changes = client.watch(run=run.id, after=0)
    assert next(change for change in changes if change.state == "done" and not change.task).run == run.id
