# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: review

cases:
  - name: the accepted draft is the answer, word for word
    goal: Write a slogan for a bakery.
    replies:
      writer: [We sell bread., Warm bread at dawn.]
      critic:
        - entries: [{text: It is dull., data: {accept: false}}]
        - entries: [{text: Good., data: {accept: true}}]
    expect:
      roles: {writer: 2, critic: 2, publisher: 1}
      result: Warm bread at dawn.
      views:
        - {role: writer, for: It is dull., contains: We sell bread.}

  - name: three rejected drafts escalate
    goal: Write a slogan for a bakery.
    replies:
      writer: [{text: We sell bread., repeat: true}]
      critic:
        - {repeat: true, entries: [{text: It is dull., data: {accept: false}}]}
    expect:
      state: escalated
      reason: rejected all three drafts
      roles: {writer: 3, critic: 3, referee: 1}
