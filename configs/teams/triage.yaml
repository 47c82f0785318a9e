name: triage
description: Specialists volunteer for a support ticket or decline it. Give each customer a scope.
result: answer
posted: [ticket]                    # no role writes tickets; they come from outside

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # Every specialist reads every ticket. Under "many", writing nothing declines.
  billing:
    when: {kind: [ticket, goal]}    # posted to an attached board, or given to run
    is: the billing specialist of a support desk
    constraints: [Promise nothing that the sources do not allow.]
    rules:
      - {if: "the ENTRY is not about charges, invoices or refunds", then: give no entries and leave "cannot" null}
    task: If the ENTRY is about billing, reply to the customer in at most three sentences.
    sees: {kinds: [passage, ticket, answer]}
    tools: [board]                  # searches this customer's scope and what is unscoped
    turns: 4
    budget: 5000
    writes: {kind: reply, many: 1}

  technical:
    when: {kind: [ticket, goal]}
    is: the technical specialist of a support desk
    constraints: [Promise nothing that the sources do not allow.]
    rules:
      - {if: "the ENTRY is not about an error, an outage or using the product", then: give no entries and leave "cannot" null}
    task: If the ENTRY is a technical matter, reply to the customer in at most three sentences.
    sees: {kinds: [passage, ticket, answer]}
    tools: [board]
    turns: 4
    budget: 5000
    writes: {kind: reply, many: 1}

  # It joins the replies, with no model. If everyone declined, the run escalates.
  desk:
    when: {kind: [ticket, goal], gather: reply}
    engine: quote
    task: "{{reply}}"
    writes: {kind: answer}
