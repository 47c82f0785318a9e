"""The inbox, replies and retries."""

import httpx
from conftest import code_of

import chilpan


def team(limits=None, **role):
    role = {"name": "r", "when": ["goal"], "writes": "answer", "attempts": 1} | (role or {"external": {}})
    return {"team": "t", "result": "answer", "roles": [role], "limits": limits or {}}


def finish(client, **outcome):
    """Leases the next task and ends that attempt, as an agent would."""
    fence = client._api.post("/leases", id="agent", team="t", roles=["r"], slots=1)["fence"]
    client._api.post(f"/leases/{fence['task']}/finish", token=fence["token"], **outcome)
    return fence["task"]


def test_a_reply_is_the_output_of_a_persons_role(client):
    schema = {"type": "object", "required": ["days"]}
    rules = team(person={"task": "Say how long.", "schema": schema})
    run, other = (client.run("How long?", team=rules, board=board) for board in ("b", "c"))
    assert (run.state, run.sources) == ("waiting", [])
    ask, other_ask = client.inbox()
    assert (ask.reason, ask.text, ask.entry.text) == ("person", "Say how long.", "How long?")
    assert (ask.run, ask.writes, ask.data_schema) == (run.id, "answer", schema)
    assert client.inbox(board="b") == client.inbox(run=run) == client.inbox(run=run.id) == [ask]

    assert code_of(client.reply, ask, "Long.", data={}) == "invalid"
    task = client.reply(ask, "A week.", data={"days": 7}, author="kim")
    result = client.wait(run.id).result
    assert (task.state, task.agent, task.outputs) == ("done", "kim", [result.id])
    assert (result.text, result.data) == ("A week.", {"days": 7})
    assert code_of(client.reply, ask, "A day.", data={"days": 1}) == "conflict"

    assert client.reply(other_ask.id, data={"days": 1}).agent  # the server's default author
    assert client.wait(other.id).state == "done"
    assert client.inbox() == []


def test_a_late_approval_does_not_approve_the_next_call(client):
    run = client.start("Refund both orders.", team=team())
    finish(client, approval={"key": "1", "tool": "refund", "arguments": {"order": 1}})
    (first,) = client.inbox()
    assert (first.reason, first.tool, first.arguments) == ("approval", "refund", {"order": 1})
    assert code_of(client.reply, first, "yes") == "invalid"
    assert client.reply(first, approve=True).state == "ready"

    finish(client, approval={"key": "2", "tool": "refund", "arguments": {"order": 2}})
    assert code_of(client.reply, first, approve=True) == "conflict"
    assert code_of(client.reply, first.id, approve=True, token=first.token) == "conflict"
    (second,) = client.inbox()
    client.reply(second, "Too much.", approve=False)
    decisions = client.entries(run.board, kinds=["decision"])
    assert [(entry.data["approved"], entry.text) for entry in decisions] == [(True, ""), (False, "Too much.")]


def test_a_call_that_may_have_run_takes_its_outcome(client):
    run = client.start("Refund it.", team=team())
    finish(client, approval={"key": "k", "tool": "refund", "may_have_run": "it timed out"})
    (ask,) = client.inbox()
    assert (ask.reason, ask.key, ask.may_have_run, ask.stopped) == ("unknown", "k", "it timed out", False)
    assert code_of(client.reply, ask, "yes") == "invalid"
    assert client.reply(ask, "Refunded as R-1.").state == "ready"
    (result,) = client.entries(run.board, kinds=["tool_result"])
    assert (result.text, result.tags) == ("Refunded as R-1.", ["k", "reported"])


def test_a_reply_to_an_escalation_reaches_the_function(site, client):
    def answer(job):
        if guidance := [entry.text for entry in job.inputs if entry.kind == "guidance"]:
            return guidance
        raise chilpan.Cannot("which year?")

    site.work(answer)
    run = client.run("The price?", team=team())
    (ask,) = client.inbox()
    assert (run.state, ask.reason, ask.text) == ("escalated", "escalation", "which year?")
    client.reply(ask, "2025")
    assert client.wait(run.id).result.text == "2025"


def test_retry_takes_a_run_or_a_task(client):
    run = client.start("goal", team=team())
    task = finish(client, error="broken")
    for target in (run, run.id, task):
        assert client.wait(run.id).state == "failed"
        assert client.retry(target).state == "running"
        finish(client, error="broken")

    client.retry(run)
    finish(client, cannot="unclear")
    (ask,) = client.inbox()
    assert client.retry(ask).state == "running"
    finish(client, cannot="unclear")
    dismissed = client.reply(task, approve=False)
    assert dismissed.dismissed and client.retry(dismissed).state == "running"
    finish(client, entries=[{"text": "at last"}])
    assert client.wait(run.id).state == "done"
    assert code_of(client.retry, run) == "conflict"
    assert code_of(client.retry, "t99") == "not_found"
    assert code_of(client.retry, "c1") == "invalid"


def test_retry_raises_limits(client):
    rules = team({"tasks": 1})
    rules["roles"].append({"name": "editor", "when": ["answer"], "writes": "letter", "person": {}})
    run = client.start("goal", team=rules)
    finish(client, entries=[{"text": "draft"}])
    assert client.wait(run.id).state == "limit"
    assert code_of(client.retry, run) == "conflict"
    assert client.retry(run, limits={"tasks": 2, "time": 3600.5}).state == "waiting"
    limits = client._api.get("/rules/" + client._api.get(f"/runs/{run.id}")["rules"])["limits"]
    assert (limits["tasks"], limits["time"]) == (2, 3_600_500_000_000)


def test_writes_that_are_sent_again_land_once(client, monkeypatch):
    failed = client.start("goal", team=team())
    finish(client, error="broken")
    client.run("goal", team=team(person={}))
    (ask,), note = client.inbox(), client.post("b", "note", "x")
    send, posts = httpx.Client.send, []

    def lose_every_other_response(self, request, **options):
        response = send(self, request, **options)
        if request.method == "POST":
            posts.append(response.status_code)
            if len(posts) % 2:
                response.close()
                raise httpx.ReadError("the response was lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", lose_every_other_response)
    assert client.reply(ask, "once").state == "done"
    assert client.retry(failed).state == "running"
    assert client.retract(note).retracted
    assert posts == [200] * 6
