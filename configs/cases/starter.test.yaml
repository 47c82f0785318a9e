# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: starter

cases:
  - name: answers from a document
    goal: How long does a refund take?
    entries:                        # passages, unless they name another kind
      - {source: refunds.md, text: A refund takes five working days.}
    replies:                        # by role, in the order of its calls
      analyst:
        - It takes five working days [@{refunds.md}].
      analyst.check:
        - {pass: true}
    expect:
      state: done
      roles: [analyst]
      result: {contains: five working days, cites: refunds.md}
      views:
        - {role: analyst, holds: refunds.md, contains: Use only the sources shown.}

  - name: an answer that fails its check is revised
    goal: How long does a refund take?
    entries:
      - {source: refunds.md, text: A refund takes five working days.}
    replies:
      analyst:
        - It takes two days [@{refunds.md}].
        - It takes five working days [@{refunds.md}].
      analyst.check:
        - {pass: false, text: The source says five days.}
        - {pass: true}
    expect:
      result: It takes five working days [@{refunds.md}].

  - name: escalates when it has no source
    goal: How long does a refund take?
    replies:
      analyst:
        - {cannot: No source speaks of refunds.}
    expect: {state: escalated, reason: No source speaks of refunds.}
