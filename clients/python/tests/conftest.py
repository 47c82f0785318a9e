import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import chilpan

ROOT = Path(__file__).parents[3]


def code_of(call, *args, **options):
    with pytest.raises(chilpan.Error) as caught:
        call(*args, **options)
    return caught.value.code


@pytest.fixture(scope="session")
def binaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    subprocess.run(["go", "build", "-o", folder, "./cmd/..."], cwd=ROOT, check=True)
    return folder


class Site:
    """A folder with a real coordinator, and the processes and workers that a test starts there."""

    def __init__(self):
        self.processes = []
        self.workers = []

    def spawn(self, *argv):
        self.processes.append(subprocess.Popen(argv, stdout=subprocess.PIPE, text=True))
        return self.processes[-1]

    def python(self, *argv):
        return self.spawn(sys.executable, "-u", *argv)

    def serve(self, lease="1m"):
        """Starts the coordinator, on another port each time."""
        self.server = self.spawn("coordinator", "serve", "--http", ":0", "--lease", lease, "--json")
        self.url = json.loads(self.server.stdout.readline())["url"]

    def crash(self):
        self.server.kill()
        self.server.wait()

    def restart(self, lease="1m"):
        self.crash()
        self.serve(lease)

    def cli(self, *args):
        done = subprocess.run(["coordinator", *args, "--json"], stdout=subprocess.PIPE, text=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def attach(self, **role):
        """Gives board b the team t, whose one role is r."""
        role = {"when": {"kind": "goal"}, "engine": "external", "writes": {"kind": "answer"}} | role
        if "command" in role:
            del role["engine"]
        Path("team.yaml").write_text(json.dumps({"name": "t", "result": "answer", "roles": {"r": role}}))
        self.cli("attach", "--board", "b", "--team", "team.yaml")

    def work(self, function, **options):
        worker = chilpan.Worker("t", **options)
        worker.role("r")(function)
        self.start(worker)

    def start(self, worker):
        self.workers.append((worker, threading.Thread(target=worker.run)))
        self.workers[-1][1].start()

    def until(self, condition):
        """Polls for what has no event. The test's timeout bounds it."""
        while not condition():
            time.sleep(0.02)

    def stop_workers(self):
        for worker, thread in self.workers:
            worker.stop()
            worker.stop()
            thread.join()

    def close(self):
        self.stop_workers()
        for process in self.processes:
            process.kill()
            process.wait()
            process.stdout.close()


@pytest.fixture
def site(binaries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([str(binaries), str(Path(sys.executable).parent), os.environ["PATH"]]))
    for name in list(os.environ):
        if name.startswith(("CHILPAN_", "OPENAI_", "NATS_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    site = Site()
    site.serve()
    yield site
    site.close()


@pytest.fixture
def client(site):
    with chilpan.Client() as client:
        yield client
