"""LangGraph's side of the benchmark: RUNS threads of STEPS steps at once, each step synced to SQLite."""

import argparse
import asyncio
import base64
import json
import operator
import os
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypedDict

import aiosqlite
from langchain_core.messages import HumanMessage, SystemMessage, trim_messages
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import SecretStr

FILE = Path("checkpoints.db")
PROMPT_TOKENS = 3200  # a budget of 4,000, less the reply's fifth

Graph = StateGraph[Any, Any, Any, Any]
Update = dict[str, Any]


def extend(texts: list[str], writes: Sequence[list[str]]) -> list[str]:
    return texts + [text for write in writes for text in write]


class Last(TypedDict):
    left: int
    texts: list[str]


class Listed(TypedDict):
    left: int
    texts: Annotated[list[str], operator.add]


class Delta(TypedDict):
    left: int
    texts: Annotated[list[str], DeltaChannel(extend, snapshot_frequency=1_000_000)]


class Chat(MessagesState):
    left: int


STATES: dict[str, type[Any]] = {"last": Last, "list": Listed, "delta": Delta}


def loop(state: type[Any], step: Any) -> Graph:
    graph: Graph = StateGraph(state)
    graph.add_node("step", step)
    graph.add_edge(START, "step")
    graph.add_conditional_edges("step", lambda s: "step" if s["left"] else END)
    return graph


def writing(state: type[Any], use_async: bool) -> Graph:
    def step(s):  # type: ignore[no-untyped-def]  # a hint here would become the node's input schema
        return {"left": s["left"] - 1, "texts": [base64.b64encode(os.urandom(768)).decode()]}

    async def astep(s):  # type: ignore[no-untyped-def]
        return step(s)  # type: ignore[no-untyped-call]

    return loop(state, astep if use_async else step)


def chatting(url: str, use_async: bool, approximate: bool) -> Graph:
    model = ChatOpenAI(model="gpt-4o", base_url=url, api_key=SecretStr("none"), max_completion_tokens=800)
    counter: Any = "approximate" if approximate else model

    def prompt(s: Chat) -> list[Any]:
        messages = [SystemMessage("Carry on from the last message."), *s["messages"]]
        return trim_messages(messages, max_tokens=PROMPT_TOKENS, token_counter=counter, include_system=True)

    def step(s: Chat) -> Update:
        return {"left": s["left"] - 1, "messages": [model.invoke(prompt(s))]}

    async def astep(s: Chat) -> Update:
        return {"left": s["left"] - 1, "messages": [await model.ainvoke(prompt(s))]}

    return loop(Chat, astep if use_async else step)


def start(thread: str, steps: int) -> tuple[Update, RunnableConfig]:
    first = {"left": steps, "messages": [HumanMessage("Begin.")]}
    return first, {"configurable": {"thread_id": thread}, "recursion_limit": steps + 10}


def in_threads(graph: Graph, runs: int, steps: int) -> tuple[float, list[Update]]:
    with closing(sqlite3.connect(FILE, check_same_thread=False)) as db, ThreadPoolExecutor(runs) as pool:
        db.execute("PRAGMA synchronous=FULL")
        app = graph.compile(checkpointer=SqliteSaver(db))
        app.invoke(*start("warm", 1), durability="sync")
        began = time.perf_counter()
        ends = list(pool.map(lambda i: app.invoke(*start(str(i), steps), durability="sync"), range(runs)))
        return time.perf_counter() - began, ends


async def in_tasks(graph: Graph, runs: int, steps: int) -> tuple[float, list[Update]]:
    async with aiosqlite.connect(FILE) as db:
        await db.execute("PRAGMA synchronous=FULL")
        app = graph.compile(checkpointer=AsyncSqliteSaver(db))
        await app.ainvoke(*start("warm", 1), durability="sync")
        began = time.perf_counter()
        ends = await asyncio.gather(*(app.ainvoke(*start(str(i), steps), durability="sync") for i in range(runs)))
        return time.perf_counter() - began, ends


def used_bytes() -> int:
    with closing(sqlite3.connect(FILE)) as db:
        pages, free, size = (
            db.execute(f"PRAGMA {p}").fetchone()[0] for p in ("page_count", "freelist_count", "page_size")
        )
    return int((pages - free) * size)


def steps_stored() -> int:
    """Each run has two checkpoints before its first step."""
    with closing(sqlite3.connect(FILE)) as db:
        query = "SELECT count(*) - 2 * count(DISTINCT thread_id) FROM checkpoints WHERE thread_id != 'warm'"
        return int(db.execute(query).fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=int)
    parser.add_argument("steps", type=int)
    parser.add_argument("--state", choices=STATES, default="last")
    parser.add_argument("--model", help="the URL of a chat model to call in each step")
    parser.add_argument("--async", dest="use_async", action="store_true")
    parser.add_argument("--approximate", action="store_true", help="trim by an estimate of the tokens, not their count")
    args = parser.parse_args()

    if args.model:
        graph = chatting(args.model, args.use_async, args.approximate)
    else:
        graph = writing(STATES[args.state], args.use_async)
    if args.use_async:
        seconds, ends = asyncio.run(in_tasks(graph, args.runs, args.steps))
    else:
        seconds, ends = in_threads(graph, args.runs, args.steps)
    steps = steps_stored()
    if args.state != "last":  # the history must really be there
        steps = sum(len(end["texts"]) for end in ends)
    print(
        json.dumps({"steps": steps, "seconds": seconds, "used_bytes": used_bytes(), "file_bytes": FILE.stat().st_size})
    )


if __name__ == "__main__":
    main()
