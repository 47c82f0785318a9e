name: evidence
result: answer
roles:
  researcher:
    when: {kind: goal}
    engine: external
    sees: {kinds: [passage]}
    budget: 2000
    writes: {kind: finding, many: 3, cite: true}
  writer:
    when: {kind: goal, gather: [finding]}
    engine: quote # in its place, give a model a task
    sees: {kinds: []}
    writes: {kind: answer, cite: true}
