# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: debate

cases:
  - name: the moderator gives the floor once, and the judge hears every argument
    goal: Cities should ban cars.
    replies:
      pro: [The air would be cleaner., Buses can carry them.]
      con: [Some people cannot walk.]
      moderator:
        - entries: [{text: "What of those people?", data: {next: pro}}]
        - entries: [{text: That is enough., data: {next: nobody}}]
      judge:
        - entries: [{text: Pro answered the only objection., data: {winner: pro}}]
    expect:
      roles: {pro: 2, con: 1, moderator: 2, judge: 1}
      result: {data: {winner: pro}}
      views:
        - {role: judge, holds: [air would be cleaner, cannot walk, Buses can carry]}

  - name: ends after six arguments, whatever the moderator says
    goal: Cities should ban cars.
    replies:
      pro: [{text: The air would be cleaner., repeat: true}]
      con: [Some people cannot walk.]
      moderator:
        - {repeat: true, entries: [{text: Go on., data: {next: pro}}]}
      judge:
        - entries: [{text: Pro only repeated itself., data: {winner: con}}]
    expect:
      roles: {pro: 5, con: 1, moderator: 4, judge: 1}
