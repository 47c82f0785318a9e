"""A LangGraph graph that knows nothing of Chilpan: it picks the sources that bear on a question.

It calls no model, so that it runs anywhere. Its loop lowers the bar until some source passes.
"""

import re
from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    question: str
    sources: list[str]
    bar: int  # how many of the question's words a source must share
    evidence: list[str]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.casefold()))


def aim(state: State) -> State:
    return {"bar": 3}


def grade(state: State) -> State:
    wanted = words(state["question"])
    return {"evidence": [source for source in state["sources"] if len(wanted & words(source)) >= state["bar"]]}


def relax(state: State) -> State:
    return {"bar": state["bar"] - 1}


def after_grading(state: State) -> Literal["relax", "__end__"]:
    return "__end__" if state["evidence"] or state["bar"] == 1 else "relax"


graph = (
    StateGraph(State)
    .add_sequence([aim, grade])
    .add_node(relax)
    .add_edge(START, "aim")
    .add_conditional_edges("grade", after_grading)
    .add_edge("relax", "grade")
    .compile()
)
