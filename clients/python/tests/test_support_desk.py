import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import ROOT, code_of

import chilpan

EXAMPLE = ROOT / "examples/support-desk"


def script(messages):
    """Answers as a good model would, from the prompt alone."""
    prompt, last = messages[1]["content"], messages[-1]
    entry = re.search(r"ENTRY: .*", prompt)[0]
    if last["role"] == "tool":
        return {"content": "Your refund is pending." if "pending" in last["content"] else "Your refund is paid."}
    if order := re.search(r"order (\d+)", entry):
        call = {"name": "refund", "arguments": json.dumps({"order": order[1]})}
        return {"tool_calls": [{"id": "call", "type": "function", "function": call}]}
    if "a person" in entry:
        return {"content": "CANNOT: the customer asks for a person"}
    if "No word since" in entry:
        return {"content": "Did that help?"}
    if "Kim here" in prompt:
        return {"content": "Kim is with you."}
    return {"content": "Three working days " + re.search(r"SOURCE: (\[e\d+\])", prompt)[1] + "."}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant"} | script(request["messages"])
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


class Desk:
    def __init__(self, site):
        self.site = site

    def __call__(self, *args, code=0):
        done = subprocess.run([sys.executable, "desk.py", *args], capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def settle(self):
        self.site.until(lambda: all(run["state"] != "running" for run in self.site.cli("runs")))

    def edit(self, old, new):
        team = Path("team.yaml")
        assert old in team.read_text()
        team.write_text(team.read_text().replace(old, new))
        self("setup")


@pytest.fixture
def desk(site, monkeypatch):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".chilpan", "*.log", "*.json"))
    team = Path("team.yaml")
    team.write_text(team.read_text().replace("0 9 * * 1-5", "0 9 29 2 *"))  # or nine o'clock could come mid-test
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{model.server_port}/v1")
        monkeypatch.setenv("CHILPAN_URL", site.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        site.spawn("agent", "--team", "team.yaml")
        desk = Desk(site)
        desk("setup")
        yield desk
        model.shutdown()


@pytest.mark.timeout(300)
def test_a_day_at_the_desk(site, desk):
    if (left := -time.time() % 86400) < 90:
        time.sleep(left)  # a day's spend starts again at midnight, UTC
    day = (EXAMPLE / "README.md").read_text().partition("## A day at the desk")[2]
    said = []
    for line in re.findall(r"^python desk.py (.*)", day, re.MULTILINE):
        said.append(desk(*shlex.split(line)))
        desk.settle()
    delivery, first, second, asks, _, ann, angry, held, escalations, _, bob, status, forgot = said

    assert delivery == "Three working days [e1].\n  [e1] policy.md\n"
    assert "waiting for a person" in first
    assert second == "Your refund is pending.\n"
    assert asks == 't2.1 approval for ann: refund {"order": "1042"}\n  said since: Hello? I want order 1042 refunded.\n'
    assert ann.endswith("clerk: Your refund is paid.\n")
    assert len(Path("refunds.log").read_text().splitlines()) == 1

    assert "passed to a person" in angry
    assert "waiting for a person" in held
    assert "said since: Is anyone there?" in escalations
    assert bob.endswith("staff: Kim here. How can I help?\nclerk: Kim is with you.\n")

    assert re.search(r"^ann has spent [1-9]\d+ of 50000 tokens", status, re.MULTILINE)
    assert re.findall(r"(\w+ for .*) is due", status) == ["morning for the desk", "nudge for ann", "nudge for bob"]
    assert re.fullmatch(r"erased \d+ entries in 3 runs\n", forgot)
    assert "ann" not in desk("status")
    assert desk("transcript", "ann") == ""
    for file in Path(".chilpan").iterdir():
        assert b"order 1042" not in file.read_bytes(), file
    site.cli("verify")


def test_the_clocks_the_caps_and_the_tokens(site, desk):
    desk.edit("after: 24h", "after: 1s")
    desk("say", "cy", "How long does delivery take?")
    site.until(lambda: desk("transcript", "cy").endswith("reminder: Did that help?\n"))

    desk.edit("daily_per_scope: {tokens: 50000}", "daily_per_scope: {tokens: 10}")
    assert "daily" in desk("say", "cy", "And to Seoul?", code=1)

    with chilpan.Client(site.url, token=json.loads(Path("tokens.json").read_text())["shop"]) as shop:
        assert code_of(shop.inbox) == "forbidden"
        assert code_of(shop.erase, board="desk", scope="cy", yes=True) == "forbidden"
        assert code_of(shop.post, "desk", "goal", "Whose is this?") == "invalid"
        assert shop.start("Mine.", board="desk", scope="cy").team == "desk"
        desk("setup")
        assert code_of(shop.spending) == "unauthorized"
