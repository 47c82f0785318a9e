"""How a worker keeps, loses and gives up its leases."""

import asyncio
import queue
import signal
import threading
from pathlib import Path

import pytest

WORKER = """
import asyncio, pathlib, sys, time
import chilpan

def plain(job):
    print("started")
    while not pathlib.Path(job.entry.text).exists():
        time.sleep(0.02)
    return "first"

async def awaited(job):
    try:
        print("started")
        while not pathlib.Path(job.entry.text).exists():
            await asyncio.sleep(0.02)
        return "first"
    finally:
        await asyncio.sleep(0)
        print("cleaned up")

worker = chilpan.Worker("t", slots=1, drain=float(sys.argv[2]))
worker.role("r")(globals()[sys.argv[1]])
worker.run()
"""


def busy_worker(site, client, function, drain):
    """Returns a process whose task ends once the file "go" exists, and the task's run."""
    site.attach()
    process, run = site.python("-c", WORKER, function, str(drain)), client.start("go", board="b")
    assert process.stdout.readline() == "started\n"
    return process, run


def tasks(site):
    return [(task["state"], task["attempts"]) for task in site.cli("tasks")]


def test_a_lease_is_renewed_while_a_silent_one_runs_out(site, client):
    site.restart(lease="2s")
    process, run = busy_worker(site, client, "plain", drain=0)
    silent = site.python("-c", WORKER, "plain", "0")
    client.start("never", board="b")
    silent.stdout.readline()
    silent.kill()
    site.until(lambda: tasks(site)[1][0] != "leased")
    Path("go").touch()
    assert client.wait(run.id).state == "done"
    assert tasks(site)[0] == ("done", 1)
    assert process.poll() is None


def test_a_replaced_holder_writes_nothing_and_works_on(site, client):
    site.restart(lease="2s")
    process, run = busy_worker(site, client, "awaited", drain=0)
    process.send_signal(signal.SIGSTOP)
    site.work(lambda job: "second")
    assert client.wait(run.id).result.text == "second"
    site.stop_workers()
    process.send_signal(signal.SIGCONT)
    assert process.stdout.readline() == "cleaned up\n"
    Path("go").touch()
    client.run("go", board="b")
    assert [entry.text for entry in client.entries("b", kinds=["answer"])] == ["second", "first"]


def test_a_plain_function_hears_that_its_run_was_cancelled(site, client):
    site.attach()
    jobs = queue.Queue()
    site.work(lambda job: jobs.put(job) or (job.stopped.wait() and "too late"))
    run = client.start("x", board="b")
    job = jobs.get()
    assert client.cancel(run.id).state == "cancelled"
    job.stopped.wait()
    assert list(client.entries("b", kinds=["answer"])) == []


def test_work_that_ends_while_the_coordinator_is_down_lands(site, client):
    process, run = busy_worker(site, client, "awaited", drain=0)
    site.crash()
    Path("go").touch()
    assert process.stdout.readline() == "cleaned up\n"
    site.serve()
    assert client.wait(run.id).result.text == "first"
    assert client.run("go", board="b").state == "done"
    assert tasks(site) == [("done", 1)] * 2


@pytest.mark.parametrize("asynchronous", [False, True])
def test_slots_are_filled_and_never_exceeded(site, client, asynchronous):
    site.attach()
    runs = [client.start(str(n), board="b") for n in range(5)]
    started, go = threading.Semaphore(0), threading.Event()

    def plain(job):
        started.release()
        return go.wait() and "done"

    site.work((lambda job: asyncio.to_thread(plain, job)) if asynchronous else plain, slots=3)
    for _ in range(3):
        started.acquire()
    assert [state for state, _ in tasks(site)] == ["leased"] * 3 + ["ready"] * 2
    assert [(agent["state"], agent["slots"]) for agent in site.cli("agents")] == [("busy", 3)]
    go.set()
    assert {client.wait(run.id).state for run in runs} == {"done"}


def test_a_signal_lets_work_finish_and_takes_no_more(site, client):
    process, _ = busy_worker(site, client, "plain", drain=600)
    client.start("go", board="b")
    process.send_signal(signal.SIGTERM)
    site.until(lambda: not site.cli("agents"))
    Path("go").touch()
    assert process.wait() == 0
    assert tasks(site) == [("done", 1), ("ready", 0)]


@pytest.mark.parametrize(("function", "last_words"), [("plain", ""), ("awaited", "cleaned up\n")])
def test_what_outlasts_the_drain_is_handed_back(site, client, function, last_words):
    process, _ = busy_worker(site, client, function, drain=0.1)
    process.send_signal(signal.SIGINT)
    assert (process.stdout.read(), process.wait()) == (last_words, 0)
    assert tasks(site) == [("ready", 0)]


def test_a_second_signal_skips_the_drain(site, client):
    process, _ = busy_worker(site, client, "plain", drain=600)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert tasks(site) == [("ready", 0)]


def test_a_worker_stops_with_no_coordinator(site, client):
    process, _ = busy_worker(site, client, "plain", drain=0)
    site.crash()
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
