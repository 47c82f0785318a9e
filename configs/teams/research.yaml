name: research
description: Plans questions, researches them in parallel, and writes an answer with citations.
result: answer
posted: [note]                      # as coding assistants do, over MCP

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  planner:
    when: {kind: goal}
    is: a research planner
    does_not: [answer the questions]
    task: >-
      List the questions that the ENTRY asks, each complete by itself and in the ENTRY's own words.
      If it asks one thing, repeat it as the only question.
    sees: {kinds: []}               # passages would draw it away from the goal
    budget: 2000
    writes: {kind: question, many: 4}

  researcher:
    when: {kind: question}
    is: a careful researcher
    constraints: [Use only the sources shown.]
    task: Answer the question in full sentences, with what the sources say about it.
    sees: {kinds: [passage, note], history: false}
    budget: 2500
    writes: {kind: finding, many: 3, words: [5, 120], cite: true}

  # It waits until every question has been worked, however many there are.
  writer:
    when: {kind: goal, gather: [finding]}
    is: a technical writer
    constraints: [Use only the sources shown.]
    rules:
      - {if: there is no finding, then: say that you cannot}
    task: Answer the goal from the findings.
    sees: {kinds: []}
    budget: 4000
    writes: {kind: answer, cite: true}
