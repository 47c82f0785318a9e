# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: queue

cases:
  - name: a worker's report is the answer
    goal: Rename the flag.
    replies:
      worker: [I renamed it. The docs are left.]
    expect:
      result: I renamed it. The docs are left.
      views:
        - {role: worker, contains: [Rename the flag., Report what you did]}

  - name: a worker that cannot goes on with a person's reply
    goal: Rename the flag.
    replies:
      worker:
        - {cannot: "Which flag?"}
        - I renamed --dry to --dry-run.
    people:
      worker: [The one called --dry.]
    expect:
      result: {contains: --dry-run}
      views:
        - {role: worker, contains: The one called --dry.}
