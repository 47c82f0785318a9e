# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: quotes

cases:
  - name: quotes the passage that matches
    goal: How long does a refund take?
    entries:
      - {source: refunds.md, text: A refund takes five working days.}
      - {source: parking.md, text: Visitors park behind the building.}
    expect:
      result: {contains: five working days, lacks: Visitors, cites: refunds.md}

  - name: escalates when nothing matches
    goal: How long does a refund take?
    expect: {state: escalated}
