"""Stale results, reruns and corrections, with a real agent and a scripted model."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import code_of

import chilpan

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}


class Model(BaseHTTPRequestHandler):
    """Answers with the sum of the different amounts in euros that it is shown."""

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        self.server.prompts.append(prompt)
        total = sum({int(amount) for amount in re.findall(r"(\d+) euros", prompt)})
        choice = {"message": {"role": "assistant", "content": f"It comes to {total} euros."}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


@pytest.fixture
def prompts(site, monkeypatch):
    """Those that have reached the model."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.prompts = []
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever).start()
        yield server.prompts
        server.shutdown()


def hire(site, **roles):
    """Writes the team t to team.yaml, and starts an agent of that version."""
    Path("team.yaml").write_text(json.dumps({"name": "t", "result": "report", "roles": roles}))
    return site.spawn("agent", "--team", "team.yaml")


def reporter(task="Sum it up.", **when):
    return {"when": {"kind": "goal"} | when, "task": task, "writes": {"kind": "report"}}


def run_over_contracts(site, client):
    Path("contracts").mkdir()
    for amount in (1, 20, 300):
        Path(f"contracts/{amount}.md").write_text(f"It costs {amount} euros.")
    (report,) = site.cli("run", "--team", "team.yaml", "--each", "contracts", "--slots", "0", "What is owed?")
    Path("contracts").rename("moved")
    return client.wait(report["run"])


def rerun(client, run, **options):
    return client.wait(client.rerun(run, **options).id)


def test_a_rerun_needs_no_files_and_pays_only_for_what_changed(site, client, prompts):
    clerk = {"when": {"kind": "item"}, "task": "Give the amount.", "writes": {"kind": "row"}}
    agent = hire(site, clerk=clerk, reporter=reporter(gather="row"))
    first = run_over_contracts(site, client)
    assert (first.result.text, len(prompts)) == ("It comes to 321 euros.", 4)
    assert (first.saved.calls, first.outputs, first.rerun_of) == (0, None, None)

    same = rerun(client, first)
    assert (same.result.text, same.rerun_of, len(prompts)) == (first.result.text, first.id, 4)
    assert (same.usage.calls, same.saved) == (0, first.usage)
    assert (same.outputs.with_, same.outputs.same, same.outputs.changed, same.outputs.outputs) == (first.id, 4, 0, [])
    assert client.wait(first.id).replaced_by == same.id

    fresh = rerun(client, same.id, fresh=True)
    assert (fresh.fresh, fresh.saved.calls, len(prompts)) == (True, 0, 8)

    agent.terminate()
    agent.wait()
    hire(site, clerk=clerk, reporter=reporter("Add a fee of 4000 euros.", gather="row"))
    edited = rerun(client, fresh, team="team.yaml")
    assert (edited.result.text, edited.saved.calls, len(prompts)) == ("It comes to 4321 euros.", 3, 9)
    change = chilpan.OutputChange(state="changed", kind="report", entry=edited.result.id, was=fresh.result.id)
    assert edited.outputs.outputs == [change]


def test_a_result_is_stale_until_it_is_rerun(site, client, prompts):
    hire(site, reporter=reporter())
    old = client.post("prices", "fact", "A kettle costs 30 euros.", key="kettle", source="prices.md")
    run = client.run("What does a kettle cost?", team="team.yaml", reads=["prices"])
    assert run.stale == run.result.stale == client.stale() == []

    new = client.post("prices", "fact", "A kettle costs 35 euros.", key="kettle", source="prices.md")
    (row,) = client.stale()
    assert (row.run, row.result, row.passage, row.replaced_by) == (run.id, run.result.id, old.id, new.id)
    assert (row.state, row.place, row.old, row.new) == ("replaced", "prices.md", old.text, new.text)
    run = client.wait(run.id)
    assert run.stale == run.result.stale == client.stale(board="prices") == [row]

    refreshed = rerun(client, run)
    assert (refreshed.result.text, refreshed.stale) == ("It comes to 35 euros.", [])
    assert (client.stale(), client.stale(run=run)) == ([], [row])

    client.post("sale", "fact", "A kettle costs 9 euros.")
    assert rerun(client, refreshed, reads=["sale"]).result.text == "It comes to 9 euros."


def test_a_ticket_is_rerun_in_its_scope(site, client, prompts):
    hire(site, reporter=reporter())
    site.cli("attach", "--board", "desk", "--team", "team.yaml")
    for scope, price in {"acme": 30, "bolt": 90}.items():
        client.post("desk", "fact", f"A kettle costs {price} euros.", scope=scope)
    first = client.wait(client.post("desk", "goal", "What does a kettle cost?", key="T-1", scope="acme").run)
    same = rerun(client, first)
    assert (same.result.text, same.result.scope, len(prompts)) == ("It comes to 30 euros.", "acme", 1)
    assert [ticket.id for ticket in client.entries("desk", key="T-1")] == [same.id]


def test_a_functions_output_is_corrected_and_a_rerun_keeps_that(site, client, prompts):
    read = []

    def clerk(job):
        read.append(job.entry.text)
        return {"text": job.entry.text, "data": {"amount": int(job.entry.text.split()[2])}}

    site.work(clerk)
    role = {"when": {"kind": "item"}, "engine": "external", "writes": {"kind": "row", "schema": AMOUNT}}
    hire(site, r=role, reporter=reporter(gather="row"))
    run = run_over_contracts(site, client)
    (wrong,) = (row for row in client.entries(run.board, kinds=["row"]) if row.data == {"amount": 20})

    assert code_of(client.correct, wrong, data={"amount": "lots"}) == "invalid"
    right = client.correct(wrong, "It costs 50 euros.", data={"amount": 50}, author="kim")
    assert (right.corrects, right.author, client.entry(wrong.id).replaced_by) == (wrong.id, "kim", right.id)
    assert (client.wait(right.run).result.text, len(read), len(prompts)) == ("It comes to 351 euros.", 3, 2)
    assert code_of(client.correct, wrong.id, "Too late.") == "conflict"

    again = rerun(client, run)
    assert (again.result.text, len(read), len(prompts)) == ("It comes to 351 euros.", 6, 2)
    assert (again.outputs.same, again.kept, again.outputs.dropped) == (4, 1, [])


def test_a_function_redoes_what_stood_on_a_correction(site, client):
    site.work(lambda job: job.entry.text.upper())
    roles = [
        {"name": "drafter", "when": ["goal"], "writes": "draft", "person": {}},
        {"name": "r", "when": ["draft"], "writes": "answer", "external": {}},
    ]
    run = client.start("Greet.", team={"team": "t", "result": "answer", "roles": roles})
    (draft,) = client.reply(client.inbox()[0], "helo").outputs
    assert client.wait(run.id).result.text == "HELO"
    client.correct(draft, "hello")
    assert client.wait(run.id).result.text == "HELLO"


def test_stale_reads_every_page(site, client):
    facts = [client.post("b", "fact", f"Fact {n}.") for n in range(101)]
    site.attach()
    site.work(lambda job: {"text": "So.", "cites": [fact.id for fact in facts]})
    client.run("Why?", board="b")
    for fact in facts:
        client.retract(fact)
    assert [(row.passage, row.state, row.new) for row in client.stale()] == [(f.id, "retracted", "") for f in facts]


def test_bad_ids_are_errors(client):
    note = client.post("b", "note", "x")
    assert code_of(client.rerun, note.id) == code_of(client.stale, run=note.id) == "not_found"
    assert code_of(client.stale, board="none") == code_of(client.correct, "e99", "y") == "not_found"
    assert code_of(client.rerun, "t1") == code_of(client.correct, note, "y") == "invalid"
