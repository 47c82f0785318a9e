name: desk
description: Answers a shop's customers, and refunds their orders once a person approves.
result: answer
handover: true # While a person has a conversation, the model keeps out of it.

limits:
  daily: {tokens: 2000000}
  daily_per_scope: {tokens: 50000}

timers:
  nudge: {after: 24h, since: answer, unless: goal, post: {kind: silence, text: No word since.}}
  morning: {cron: "0 9 * * 1-5", zone: Asia/Seoul, post: {kind: opening, text: The desk is open.}}

tools:
  refund:
    command: [python3, refund.py]
    use_when: the customer asks for their money back, and has given the order's number
    never_when: the order's number would be a guess
    input: {type: object, properties: {order: {type: string}}, required: [order]}
    approve: true
    deadline: 4h

roles:
  clerk:
    when: {kind: goal}
    is: the support clerk of a shop that sells kettles
    constraints: [Say that a refund is paid only if the refund tool said so.]
    rules:
      - {if: you use a source, then: put its id in square brackets at the end of the sentence}
      - {if: the customer asks again for a refund that is pending, then: say that it is still pending}
      - {if: the customer asks to talk to a human, then: "reply CANNOT: the customer wants a human"}
    task: Reply briefly to the customer's newest message, which is the ENTRY.
    sees: {kinds: [passage]}
    tools: [refund]
    budget: 4000
    writes: {kind: answer}

  reminder:
    when: {kind: silence}
    is: the support clerk of a shop that sells kettles
    task: In one sentence, ask the customer whether the last answer helped.
    sees: {kinds: []}
    budget: 2000
    writes: {kind: answer}

  manager:
    when: {kind: opening}
    engine: person
    task: Look through the inbox, and say who is on duty today.
    deadline: 2h
    writes: {kind: answer}
