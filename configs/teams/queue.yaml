name: queue
description: A shared queue. Each goal waits until a coding assistant or a program leases it. It needs no model.
result: answer
limits: {time: 24h} # counted while the task is leased

roles:
  worker:
    when: {kind: goal}
    engine: external
    task: Do what the goal asks. Report what you did, and what is left.
    sees: {history: false}
    writes: {kind: answer}
