name: review
description: Drafts, critiques and revises for at most three rounds. Only an accepted draft is a result.
result: answer
posted: [note]                      # as coding assistants do, over MCP

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # The loop is a chain: goal, draft, critique, draft... So counting the drafts
  # among an entry's ancestors counts the rounds.
  writer:
    when:
      kind: [goal, critique]
      where: 'kind == "goal" || !data.accept && count(path, .kind == "draft") < 3'
    is: a writer
    does_not: [comment on your own work]
    rules:
      - {if: there is a critique, then: write the whole draft again with its faults fixed}
    task: Write what the goal asks for.
    sees: {kinds: [passage, note], history: false}
    budget: 6000
    writes: {kind: draft}

  critic:
    when: {kind: draft}
    is: a fair editor
    does_not: [rewrite the draft]
    rules:
      - {if: the draft does all that the goal asks, then: say so and set accept to true}
      - {if: it does not, then: say what to fix and set accept to false}
    task: Judge the draft against the goal, in at most three sentences.
    sees: {kinds: [passage, note], history: false}
    budget: 6000
    writes:
      kind: critique
      schema: {type: object, properties: {accept: {type: boolean}}, required: [accept], additionalProperties: false}

  # No model works the two endings, so none can reword a draft or pass a rejected one.
  publisher:
    when: {kind: critique, where: data.accept}
    engine: quote
    task: "{{draft}}"
    writes: {kind: answer}

  referee:
    when:
      kind: critique
      where: '!data.accept && count(path, .kind == "draft") >= 3'
    engine: quote
    task: "CANNOT: the critic rejected all three drafts. The last critique: {{critique}}"
    writes: {kind: answer}
