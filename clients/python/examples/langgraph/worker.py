"""Makes the graph the researcher of team.yaml."""

from graph import graph

import chilpan

worker = chilpan.Worker("evidence")


@worker.role
async def researcher(job: chilpan.Job) -> list[str]:
    # Each source keeps its mark, such as [e12], which becomes the finding's citation.
    sources = [line.removeprefix("SOURCE: ") for line in job.view.splitlines() if line.startswith("SOURCE: ")]
    state = await graph.ainvoke({"question": job.entry.text, "sources": sources})
    evidence: list[str] = state["evidence"]
    if not evidence:
        raise chilpan.Cannot("no source bears on the question")
    return evidence[:3]


if __name__ == "__main__":
    worker.run()
