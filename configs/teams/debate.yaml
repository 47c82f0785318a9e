name: debate
description: Two sides argue a motion for at most six turns. A moderator picks who speaks, and a judge decides.
result: decision
posted: [note]                      # as coding assistants do, over MCP

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # Pro opens and con replies. After that, each speaks only when given the floor.
  pro:
    when:
      kind: [goal, floor]
      where: 'kind == "goal" || data.next == "pro"'
    is: pro, the speaker for the motion
    constraints: [Do not repeat an earlier argument.]
    task: The goal is the motion. Give one argument for it, in at most three sentences.
    sees: {kinds: [passage, note]}
    budget: 4000
    writes: {kind: argument}

  con:
    when:
      kind: [argument, floor]
      where: 'kind == "argument" ? len(path) == 1 : data.next == "con"'
    is: con, the speaker against the motion
    constraints: [Do not repeat an earlier argument.]
    task: The goal is the motion. Give one argument against it, in at most three sentences.
    sees: {kinds: [passage, note]}
    budget: 4000
    writes: {kind: argument}

  # The second to the fifth argument wake it, so there are six at most, whatever it says.
  moderator:
    when:
      kind: argument
      where: 'count(path, .kind == "argument") in 1..4'
    is: the moderator of a debate between pro and con
    does_not: [take a side]
    rules:
      - {if: a side has a point to answer, then: set next to that side}
      - {if: the arguments repeat, then: set next to nobody}
    task: Pick who speaks next, and ask them one short question.
    sees: {kinds: []}
    budget: 4000
    writes:
      kind: floor
      schema:
        type: object
        properties: {next: {type: string, enum: [pro, con, nobody]}}
        required: [next]
        additionalProperties: false

  # A gather waits until the debate is over, however it ended.
  judge:
    when: {kind: goal, gather: argument}
    is: the judge of a debate between pro and con
    constraints: [Judge only by the arguments shown.]
    task: Say which side argued better and why, in at most three sentences.
    sees: {kinds: [], history: false}
    budget: 4000
    writes:
      kind: decision
      schema:
        type: object
        properties: {winner: {type: string, enum: [pro, con]}}
        required: [winner]
        additionalProperties: false
