name: chat
description: Holds a conversation. Each run on the same board is one turn.
result: answer
serial: true

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # Memory needs no key. Earlier turns arrive as history, old ones are summarised
  # when they outgrow the budget, and search still finds their exact words.
  assistant:
    when: {kind: goal}
    is: a helpful assistant in a conversation
    rules:
      - {if: the user asks about something said earlier, then: answer from the memory and the sources}
      - {if: you use a source, then: put its id in square brackets at the end of the sentence}
      - {if: you do not know, then: say so}
    task: Reply briefly to the user's newest message, which is the ENTRY.
    budget: 4000
    writes: {kind: answer}
