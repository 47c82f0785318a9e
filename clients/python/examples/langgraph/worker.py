"""Makes the graph the researcher of team.yaml."""

from graph import graph

import chilpan

worker = chilpan.Worker("evidence")


def cited(source: str) -> str:
    """Turns "[e12] | label | text" into "text [e12]". The mark becomes a citation."""
    text = source.split(" | ", 2)[-1].replace("\n> ", "\n").strip()
    return f"{text} {source.split()[0]}"


@worker.role
async def researcher(job: chilpan.Job) -> list[str]:
    sources = [cited(source) for source in job.view.split("SOURCE: ")[1:]]
    state = await graph.ainvoke({"question": job.entry.text, "sources": sources})
    evidence: list[str] = state["evidence"]
    if not evidence:
        raise chilpan.Cannot("no source bears on the question")
    return evidence[:3]


if __name__ == "__main__":
    worker.run()
