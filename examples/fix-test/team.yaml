name: fix-test
description: Fixes the Go module in ./module. Only a report after which the tests pass is a result.
result: answer

# ./tools comes from: go build tools.go
tools:
  list:
    command: [./tools, list]
    use_when: you need the paths of the module's files
    never_when: you have listed them already
    repeatable: true

  read:
    command: [./tools, read]
    input:
      type: object
      properties:
        path: &path {type: string, minLength: 1, description: "The file's path in the module, as list gives it"}
      required: [path]
    use_when: you need a file's exact text, as it is now
    never_when: the path would be a guess
    repeatable: true

  # Not repeatable: if an edit is interrupted, a person says whether it happened.
  edit:
    command: [./tools, edit]
    input:
      type: object
      properties:
        path: *path
        old: {type: string, minLength: 1, description: "The text to replace, with its exact tabs and line breaks. It must occur once in the file."}
        new: {type: string, description: The text to put in its place}
      required: [path, old, new]
    use_when: you want to replace one exact piece of text in a .go file
    never_when: you have not read the file, or it is a _test.go file or go.mod

  test:
    command: [./tools, test]
    use_when: you need the output of go test ./..., at the start and after a change
    never_when: you have run it and made no edit since
    repeatable: true
    env: &go-env [GOCACHE, GOPATH, GOPROXY]
    timeout: 5m

roles:
  # The loop is a chain: goal, report, test_run, report... So counting the reports
  # among an entry's ancestors counts the rounds.
  fixer:
    when:
      kind: [goal, test_run]
      where: 'kind == "goal" || !data.passed && count(path, .kind == "report") < 3'
    is: a careful Go programmer
    constraints:
      - The tests are right. Fix the code that they test, with no special cases for their inputs.
      - Make the smallest change that removes the cause.
      - Say that the tests pass only if you saw them pass after your last edit.
    rules:
      - {if: an edit turns out to be wrong, then: undo it before you try another}
      - {if: a test_run shows failures after a report, then: "that fix fell short, and its edits are still in the files"}
      - {if: only a change to a test or to go.mod would help, then: say that you cannot and why}
    task: >-
      Make the Go module's tests pass. Run them, read the failing test and the code that it calls, edit the code, and
      run them again. When they pass, report the cause and what you changed, in a few sentences.
    tools: [list, read, edit, test]
    turns: 30
    remind_every: 10
    sees: {kinds: [], history: false}
    budget: 32000
    writes: {kind: report}

  # No model works the other roles, so none can claim a success that did not happen.
  verifier:
    when: {kind: report}
    command: [./tools, verify]
    env: *go-env
    writes:
      kind: test_run
      schema: {type: object, properties: {passed: {type: boolean}}, required: [passed]}

  publisher:
    when: {kind: test_run, where: data.passed}
    engine: quote
    task: "{{report}}"
    writes: {kind: answer}

  referee:
    when:
      kind: test_run
      where: '!data.passed && count(path, .kind == "report") >= 3'
    engine: quote
    task: "CANNOT: the tests still fail after three rounds: {{test_run}}"
    writes: {kind: answer}
