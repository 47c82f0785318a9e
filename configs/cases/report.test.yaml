# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: report

cases:
  - name: sections stand in the order of the outline, whichever is revised
    goal: Write a report on tea.
    replies:
      outliner:
        - entries: ["Growing: where tea grows", "Brewing: how to make it"]
      writer:
        - {for: where tea grows, text: "## Growing\nTea grows."}
        - {for: how to make it, text: "## Brewing\nPour hot water."}
        - {for: Say where., text: "## Growing\nTea grows on hills."}
      critic:
        - {for: Tea grows., entries: [{text: Say where., data: {accept: false}}]}
        - {repeat: true, entries: [{text: Good., data: {accept: true}}]}
    expect:
      roles: {outliner: 1, writer: 3, critic: 3, publisher: 2, assembler: 1}
      result: |
        ## Growing
        Tea grows on hills.

        ## Brewing
        Pour hot water.

  - name: a section that is rejected twice is not published
    goal: Write a report on tea.
    replies:
      outliner:
        - entries: ["Growing: where tea grows"]
      writer: [{text: "## Growing\nTea grows.", repeat: true}]
      critic:
        - {repeat: true, entries: [{text: Say where., data: {accept: false}}]}
    expect:
      state: escalated
      reason: the critic rejected both drafts
      roles: {outliner: 1, writer: 2, critic: 2, referee: 1, assembler: 1}
