import re
import shlex
from pathlib import Path

import pytest
from conftest import ROOT

PAGE = (ROOT / "docs/guides/python.md").read_text()
EXAMPLE = "clients/python/examples/langgraph"


def follow(site, heading):
    """Saves a section's files, runs its commands, and returns what the last one printed."""
    section, printed = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0], ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL):
        if language != "sh":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
            continue
        for argv in map(shlex.split, code.splitlines()):
            if argv[-1] == "&":
                site.spawn(*argv[:-1])
            elif argv[0] != "pip":
                printed = output(site.spawn(*argv))
    return printed


def output(process):
    printed = process.stdout.read()
    assert process.wait() == 0
    return printed


def test_the_manual(site, client):
    follow(site, "Use the board")
    watched, found, view = output(site.python("board.py")).split("\n", 2)
    assert (watched, found) == ("A task has three attempts.", "A lease lasts 15 seconds.")
    assert "SOURCE: [e1]" in view
    assert "15 seconds" in follow(site, "A function as a role")
    follow(site, "Start runs")
    assert re.match(r"done \[e1\].*15 seconds", output(site.python("ask.py")))
    follow(site, "Stale, rerun and correct")
    assert re.fullmatch(
        r"(e\d+: A lease lasts 15 seconds. -> A lease lasts 30 seconds.\n){2}(done: 1 changed, 0 calls saved\n){2}",
        output(site.python("refresh.py")),
    )
    assert client.stale() == []
    for note in client.entries("notes"):
        client.retract(note)
    assert output(site.python("ask.py")).startswith("escalated")
    follow(site, "Reply and retry")
    assert re.fullmatch(r"dismissed t\d+: the notes say nothing of this\n", output(site.python("dismiss.py")))
    assert client.inbox() == []


@pytest.fixture
def clone(site):
    Path("clients").symlink_to(ROOT / "clients")
    Path("docs").mkdir()
    Path("docs/agents.md").write_text("When a lease runs out,\nanother agent takes its task.")
    Path("docs/lunch.md").write_text("The lease of the canteen covers soup.")


def test_the_langgraph_example(site, client, clone):
    answer = follow(site, "A LangGraph graph as a role")
    assert "another agent takes its task" in answer and "soup" not in answer
    (run,) = site.cli("runs")
    (finding,) = client.entries(run["board"], kinds=["finding"])
    assert finding.author == "researcher"
    assert [client.entry(cited).source for cited in finding.cites] == ["agents.md"]


def test_the_graph_loops_or_else_its_role_escalates(site, client, clone):
    site.python(f"{EXAMPLE}/worker.py")
    site.spawn("agent", "--team", f"{EXAMPLE}/team.yaml")
    site.cli("attach", "--board", "b", "--team", f"{EXAMPLE}/team.yaml")
    client.post("b", "passage", "Otters eat urchins.")
    assert "urchins" in client.run("And otters?", board="b").result.text
    run = client.run("Why is the sky blue?", board="b")
    assert run.state == "escalated" and "no source bears" in run.reason
