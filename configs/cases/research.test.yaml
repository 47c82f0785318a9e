# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: research

cases:
  - name: each question is researched, and the answer leads back to the documents
    goal: How long does a refund take, and who pays for shipping?
    entries:
      - {source: refunds.md, text: A refund takes five working days.}
      - {source: shipping.md, text: The shop pays for shipping.}
    replies:
      planner:
        - entries: ["How long does a refund take?", "Who pays for shipping?"]
      researcher:
        - for: refund
          entries: [{text: It takes five working days., cites: ["@{refunds.md}"]}]
        - for: shipping
          entries: [{text: The shop pays for all of it., cites: ["@{shipping.md}"]}]
      writer:
        - Five days [@{It takes five}], and the shop pays [@{for all of it}].
    expect:
      roles: {planner: 1, researcher: 2, writer: 1}
      result: {cites: [refunds.md, shipping.md]}
      views:
        - {role: planner, omits: [refunds.md, shipping.md]}
        - {role: researcher, for: refund, holds: refunds.md}
