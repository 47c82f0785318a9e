name: diff-review
description: Reviews a diff file by file, and sums up what was found. Run it with --each.
result: review

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # An item is the change to one file. Under "many", writing nothing passes it.
  reviewer:
    when: {kind: item}
    is: a code reviewer who is shown the change to one file
    does_not: [comment on style, praise the change, guess at code that is not shown]
    rules:
      - {if: the change has no fault, then: give no entries and leave "cannot" null}
    task: >-
      Find the bugs, security holes and lost behaviour that the diff in the ENTRY brings in.
      Give one entry for each, saying what goes wrong and how to fix it, with its line in the new file.
    # The siblings are the names of the other changed files. Give --docs the repository,
    # and the passages are the definitions that the change uses, and your conventions.
    sees: {kinds: [passage], history: false, siblings: true}
    budget: 16000
    writes:
      kind: finding
      many: 8
      schema:
        type: object
        properties:
          file: {type: string}
          line: {type: [integer, "null"]}
          severity: {type: string, enum: [high, medium, low]}
        required: [file, line, severity]
        additionalProperties: false

  # It reads the findings, and never the diff.
  lead:
    when: {kind: goal, gather: finding}
    is: the lead of a code review
    constraints: [Add no finding of your own.]
    rules:
      - {if: there is no finding, then: say that the reviewers found no fault}
      - {if: a notice says that a file or a task failed, then: say what was not reviewed}
    task: List the findings, the most severe first, each with its file and line.
    sees: {kinds: [], history: false}
    budget: 8000
    writes: {kind: review}
