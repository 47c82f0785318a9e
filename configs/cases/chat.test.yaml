# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: chat

cases:
  - name: remembers an earlier turn
    earlier:
      - {goal: Call me Mina., result: "Hello, Mina."}
    goal: Who am I?
    replies:
      assistant: [You are Mina.]
    expect:
      result: You are Mina.
      views:
        - {role: assistant, contains: [Call me Mina., "Hello, Mina."]}

  - name: keeps one person's conversation from another
    earlier:
      - goal: {text: Call me Mina., scope: mina}
        result: Hello, Mina.
    goal: {text: "Who am I?", scope: omar}
    replies:
      assistant: [I do not know.]
    expect:
      views:
        - {role: assistant, lacks: Mina}
