name: quotes
description: Answers with the passages that best match the goal. It needs no model.
result: answer
posted: [note]                      # as coding assistants do, over MCP

roles:
  quoter:
    when: {kind: goal}
    engine: quote
    sees: {kinds: [passage, note]}
    budget: 4000
    writes: {kind: answer, cite: true}
