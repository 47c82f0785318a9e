"""What a function is given, and what becomes of its result."""

import asyncio
import sys

import pytest

import chilpan


def test_a_function_gets_what_a_command_gets(site, client):
    for n in range(30):
        client.post("b", "fact", f"Lease number {n} lasts {n} seconds.")
    client.post("b", "rumour", "A lease lasts for ever.")
    role = {"task": "Say how long.", "budget": 200, "sees": {"kinds": ["fact"], "history": False}}
    site.attach(**role)
    jobs = []
    site.work(lambda job: jobs.append(job) or "done")
    run = client.run("How long is a lease?", board="b")
    site.stop_workers()

    site.attach(**role, command=["python", "-c", "print('{\"data\": %s}' % input())"])
    command = site.cli("run", "--team", "team.yaml", "--board", "b", "How long is a lease?")[0]["result"]["data"]
    (job,) = jobs
    assert (job.task, job.view, job.entry.text) == (command["task"], command["view"], command["entry"]["text"])
    assert [entry.text for entry in job.inputs] == [entry["text"] for entry in command["inputs"]]
    assert (job.entry.id, job.attempt, job.id) == (run.id, 1, run.result.task)
    assert 0 < job.view.count("Lease number") < 30 and "for ever" not in job.view


def test_a_gather_is_given_its_inputs(site, client):
    roles = [
        {"name": "split", "when": ["goal"], "writes": "word", "external": {}},
        {"name": "r", "when": ["goal"], "gather": ["word"], "writes": "answer", "external": {}},
    ]
    worker = chilpan.Worker("t")

    @worker.role
    def split(job):
        yield from job.entry.text.split()

    @worker.role("r")
    async def join(job):
        await asyncio.sleep(0)
        return {"data": [entry.text for entry in job.inputs if entry.kind == "word"], "confidence": 0.5}

    site.start(worker)
    run = client.run("a b c", team={"team": "t", "result": "answer", "roles": roles})
    assert (run.state, run.result.data, run.result.confidence) == ("done", ["a", "b", "c"], 0.5)


def test_an_exception_fails_one_attempt(site, client):
    site.attach()
    site.work(lambda job: f"{1 // (job.attempt - 1)} on attempt {job.attempt}")
    assert client.run("x", board="b").result.text == "1 on attempt 2"


def throw(error):
    raise error


async def leave():
    sys.exit(3)


def test_failures_give_their_cause(site, client):
    schema = {"type": "object", "required": ["n"]}
    site.attach(attempts=1, writes={"kind": "answer", "many": 2, "words": [1, 3], "cite": True, "schema": schema})
    good = {"text": f"See [{client.post('b', 'fact', 'x').id}]", "data": {"n": 1}}
    cases = {
        "KeyError: 'price'": lambda: {}["price"],
        "not_found": lambda: client.entry("e999"),
        "SystemExit: 2": lambda: sys.exit(2),
        "exited with 3": leave,
        "ValueError: \\udcff": lambda: throw(ValueError("\udcff" * 10**6)),
        "returned NoneType": lambda: None,
        "cannot be sent as JSON": lambda: {"data": {1}},
        'unknown field "txet"': lambda: {"txet": "x"},
        "at most 2": lambda: [good] * 3,
        "1 to 3 words": lambda: good | {"text": "far too many words here"},
        "cites no source": lambda: good | {"text": "Trust me"},
        "e999": lambda: good | {"cites": ["e999"]},
        "data needs": lambda: good | {"data": {}},
        "writes kind answer": lambda: good | {"kind": "other"},
    }
    site.work(lambda job: cases.get(job.entry.text, lambda: good)())
    for cause in cases:
        run = client.run(cause, board="b")
        assert (run.state, run.result) == ("failed", None) and cause in run.reason
    assert client.run("good", board="b").state == "done"


def test_a_view_that_cannot_fit_fails_the_task(site, client):
    site.attach(budget=50)
    client.post("b", "policy", "word " * 500, pinned=True)
    site.work(lambda job: "never")
    run = client.run("x", board="b")
    assert run.state == "failed" and "roles.r.budget" in run.reason


def test_cannot_escalates(site, client):
    site.attach()
    site.work(lambda job: throw(chilpan.Cannot("ask a lawyer")))
    assert client.run("x", board="b").state == "escalated"
    assert [ask["text"] for ask in site.cli("inbox")] == ["ask a lawyer"]


def test_mistakes_in_a_worker_are_raised(site):
    worker = chilpan.Worker("t", client=chilpan.Client(token="wrong"))
    with pytest.raises(ValueError, match="no role"):
        worker.run()
    worker.role("r")(str)
    with pytest.raises(ValueError, match="already"):
        worker.role("r")(repr)
    with pytest.raises(chilpan.Error, match="unauthorized"):
        worker.run()


@pytest.mark.parametrize(
    ("team", "role", "warning"),
    [("tt", "r", "no run or board has team 'tt' so far, only t"), ("t", "rr", "no role 'rr' so far; it has r")],
)
def test_a_misspelt_name_is_logged(site, caplog, team, role, warning):
    worker = chilpan.Worker(team)
    worker.role(role)(str)
    site.start(worker)
    site.attach()
    site.until(lambda: warning in caplog.text)


def test_a_worker_needs_only_the_right_to_work_its_board(site, client):
    site.attach()
    worker = chilpan.Worker("t", client=chilpan.Client(site.url, token=client.create_token("w", ["work"], board="b")))
    worker.role("r")(lambda job: job.entry.text.upper())
    site.start(worker)
    site.until(lambda: worker._warned is None)  # it has been idle
    assert client.run("hello", board="b").result.text == "HELLO"


def test_a_run_of_a_team_file(site, client, tmp_path, monkeypatch):
    file = tmp_path / "-팀.yaml"
    file.write_text(
        "{name: t, result: answer, roles: {r: {when: {kind: goal}, engine: external, writes: {kind: answer}}}}"
    )
    site.work(lambda job: job.entry.text.upper())
    for team in (file, file.name):
        assert client.run("hello", team=team).result.text == "HELLO"

    file.write_text("name: t\nreslut: answer")
    with pytest.raises(chilpan.Error, match=r"yaml:2:1: .*reslut"):
        client.run("hello", team=file)
    with pytest.raises(chilpan.Error, match=r"missing\.yaml"):
        client.run("hello", team="missing.yaml")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(chilpan.Error, match="coordinator on the PATH"):
        client.run("hello", team=file)
