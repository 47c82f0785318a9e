# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: triage

cases:
  - name: billing answers, and sees no other customer's ticket
    goal: {kind: ticket, scope: mina, text: I was charged twice.}
    entries:
      - {source: billing.md, text: A double payment is refunded within a week.}
      - {name: other, kind: ticket, scope: omar, text: My double payment was charged to card 4242.}
    replies:
      billing:
        - calls: [{tool: board_search, arguments: {query: double payment}}]
        - entries: [We will refund you within a week.]
      technical:
        - entries: []
    expect:
      tools: [board_search]
      result: We will refund you within a week.
      views:
        - {role: billing, holds: billing.md, omits: other}

  - name: escalates when everyone declines
    goal: {kind: ticket, scope: mina, text: "Are you hiring?"}
    replies:
      billing: [{entries: []}]
      technical: [{entries: []}]
    expect: {state: escalated, roles: [billing, technical, desk]}
