# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: diff-review

cases:
  - name: the lead reads the findings, and never the diff
    goal: Review this change.
    items:
      - {source: pay.go, text: "-\tif amount > 0 {\n+\tif amount != 0 {"}
      - {source: README.md, text: "-teh\n+the"}
    replies:
      reviewer:
        - for: pay.go
          entries:
            - text: A negative amount is now paid.
              data: {file: pay.go, line: 12, severity: high}
        - {for: README.md, entries: []}
      lead: ["pay.go:12 (high): a negative amount is now paid."]
    expect:
      roles: {reviewer: 2, lead: 1}
      result: {contains: "pay.go:12"}
      views:
        - {role: reviewer, for: pay.go, contains: [amount != 0, README.md], lacks: teh}
        - {role: lead, holds: A negative amount, lacks: amount != 0}
