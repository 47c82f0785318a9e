name: quotes
description: Answers with the passages that best match the goal. It needs no model.
result: answer

roles:
  quoter:
    when: {kind: goal}
    engine: quote
    sees: {kinds: [passage]}
    budget: 4000
    writes: {kind: answer, cite: true}
