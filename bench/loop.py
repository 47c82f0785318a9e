"""LangGraph's side of the row `loop`: a model reads pages until it answers, with its history trimmed to fit."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage, SystemMessage, trim_messages
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import SecretStr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the URL of the chat model")
    parser.add_argument("pages", type=Path, help="the folder that the tool reads")
    parser.add_argument("system")
    parser.add_argument("task")
    parser.add_argument("room", type=int, help="the most tokens that a prompt may have")
    parser.add_argument("keep", type=int, help="the tokens that a longer prompt is trimmed to")
    args = parser.parse_args()

    @tool
    def read(page: str) -> str:
        """Use it when you need a page of the report."""
        return Path(args.pages, page).read_text()

    model = ChatOpenAI(model="gpt-4o", base_url=args.model, api_key=SecretStr("none"))
    head = [SystemMessage(args.system), HumanMessage(args.task)]  # never trimmed
    schema_tokens = model.get_num_tokens(json.dumps(convert_to_openai_tool(read)))

    def prompt_tokens(turns: Sequence[BaseMessage]) -> int:
        return schema_tokens + model.get_num_tokens_from_messages([*head, *turns])

    def ask(state: MessagesState) -> dict[str, Any]:
        turns: Sequence[BaseMessage] = state["messages"]
        kept = turns
        if prompt_tokens(turns) > args.room:
            kept = trim_messages(
                turns, strategy="last", max_tokens=args.keep, token_counter=prompt_tokens, start_on="ai"
            )
        dropped = [RemoveMessage(str(m.id)) for m in turns[: len(turns) - len(kept)]]
        return {"messages": [*dropped, model.bind_tools([read]).invoke([*head, *kept])]}

    graph = StateGraph(MessagesState)
    graph.add_node("ask", ask)
    graph.add_node("tools", ToolNode([read]))
    graph.add_edge(START, "ask")
    graph.add_conditional_edges("ask", tools_condition)
    graph.add_edge("tools", "ask")
    graph.compile().invoke(MessagesState(messages=[]), {"recursion_limit": 1000})


if __name__ == "__main__":
    main()
