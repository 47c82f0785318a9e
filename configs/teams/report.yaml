name: report
description: Outlines a report, writes and reviews its sections in parallel, and assembles them in order.
result: report
posted: [note]                      # as coding assistants do, over MCP

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  outliner:
    when: {kind: goal}
    is: the planner of a report
    does_not: [write the sections]
    task: >-
      Outline the report that the goal asks for. Give one entry for each section, in reading order:
      its heading, a colon, and what it covers. No two sections may cover the same thing.
    sees: {kinds: [passage, note], history: false}
    budget: 4000
    writes: {kind: heading, many: 8}

  # Each heading starts a chain of its own: draft, critique, and at most one more draft.
  writer:
    when:
      kind: [heading, critique]
      where: 'kind == "heading" || !data.accept && count(path, .kind == "draft") < 2'
    is: the writer of one section of a report
    does_not: [cover what belongs in another section, comment on your own work]
    rules:
      - {if: you use a source, then: put its id in square brackets at the end of the sentence}
      - {if: there is a critique, then: write the whole section again with its faults fixed}
    task: Write the section for the heading. Start with "## " and its title.
    sees: {kinds: [passage, note], history: false, siblings: true}   # the rest of the outline
    budget: 6000
    writes: {kind: draft}

  critic:
    when: {kind: draft}
    is: a fair editor
    does_not: [rewrite the draft, ask for what belongs in another section]
    rules:
      - {if: the draft covers its heading and contradicts no source, then: say so and set accept to true}
      - {if: it does not, then: say what to fix and set accept to false}
    task: Judge the draft of this one section, in at most three sentences.
    sees: {kinds: [passage, note], history: false, siblings: true}
    budget: 6000
    writes:
      kind: critique
      schema: {type: object, properties: {accept: {type: boolean}}, required: [accept], additionalProperties: false}

  # No model works the rest, so none can reword, drop or reorder a section.
  publisher:
    when: {kind: critique, where: data.accept}
    engine: quote
    task: "{{draft}}"
    writes: {kind: section}

  referee:
    when:
      kind: critique
      where: '!data.accept && count(path, .kind == "draft") >= 2'
    engine: quote
    task: "CANNOT: the critic rejected both drafts of the section “{{heading}}”. The last critique: {{critique}}"
    writes: {kind: section}

  assembler:
    when: {kind: goal, gather: section}
    engine: quote
    task: "{{section}}"
    writes: {kind: report}
