openapi: 3.1.0
info:
  title: Chilpan
  version: "1"
  description: |
    The board over HTTP. Records are those that `coordinator --json` prints. Empty optional
    fields are left out, and durations are whole nanoseconds. Answers may gain fields;
    requests with an unknown field or parameter are refused. So is an empty scope in a list, a post, an import or a run.

    A created token needs the right that an operation names as `x-right`, and gets only what is within its board and scope.
servers: [{url: /api/v1}]
security: [{token: []}, {session: []}]

paths:
  /openapi.yaml:
    get:
      operationId: openapi
      summary: This document
      security: []
      responses:
        "200": {description: The document, content: {application/yaml: {schema: {type: string}}}}
  /session:
    post:
      operationId: signIn
      summary: Exchange the token for a browser's cookie
      description: |
        The link that `coordinator ui` prints ends in `#token=CODE`. The page sends that code, or
        any token, as `Authorization: Bearer`, and removes it from the address bar.
        A code is good for an hour, and for this route alone. The cookie of a created token has its limits, and ends with it.
        Each sign-in has a cookie of its own, which lasts 30 days at most.
        If the request has a header `Chilpan-Page-Key`, the cookie is good only together with that same header.
      security: [{token: []}]
      responses:
        "204": {description: The cookie is set}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: signOut
      summary: End the request's cookie for good, and its open requests
      description: Other cookies stay valid. After an error, so may this one.
      responses:
        "204": {description: The cookie has ended}
        default: {$ref: "#/components/responses/Error"}
  /status:
    get:
      operationId: status
      summary: The latest change, and the built-in teams
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Error"}
  /events:
    get:
      operationId: watch
      x-right: read
      summary: Follow changes and replies, as server-sent events
      description: |
        | Event | `id` | `data` |
        |---|---|---|
        | `ready` | where the stream starts | `{"seq": N}`, first on every connection |
        | `change` | its `seq` | a Change. Each comes once and in order. |
        | `text` | none | a Text: the next piece of a model's reply. Pieces can be lost. Only an admin gets them. |
        | `failure` | none | an Error, and the stream ends |
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/clip"
        - {name: after, in: query, description: "Start after this seq. Default: now.", schema: {type: integer, minimum: 0}}
        - {name: records, in: query, description: Add to each change its `record` as it is when sent., schema: {type: boolean}}
        - {name: text, in: query, description: False leaves out `text` events., schema: {type: boolean, default: true}}
        - {name: page_key, in: query, description: In place of the header `Chilpan-Page-Key`. See `/session`., schema: {type: string}}
        - {name: Last-Event-ID, in: header, description: Outranks `after`., schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: The stream, content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}

  /boards:
    get:
      operationId: listBoards
      x-right: read
      summary: List every board, by name
      responses:
        "200": {description: The boards, content: {application/json: {schema: {$ref: "#/components/schemas/BoardPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /boards/{board}:
    parameters: [{$ref: "#/components/parameters/boardName"}]
    get:
      operationId: getBoard
      x-right: read
      summary: Read a board
      responses:
        "200": {$ref: "#/components/responses/Board"}
        default: {$ref: "#/components/responses/Error"}
  /boards/{board}/attach:
    parameters: [{$ref: "#/components/parameters/boardName"}]
    post:
      operationId: attach
      x-right: admin
      summary: Make matching entries posted to the board start runs
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Attach"}}}}
      responses:
        "200": {$ref: "#/components/responses/Board"}
        default: {$ref: "#/components/responses/Error"}

  /entries:
    get:
      operationId: listEntries
      x-right: read
      summary: List entries
      description: A key's history is `board`, `key` and `history=true`.
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/kind"
        - {name: key, in: query, schema: {type: string}}
        - {name: scope, in: query, description: Exactly this scope., schema: {type: string, minLength: 1}}
        - {name: history, in: query, description: Replaced and retracted entries too., schema: {type: boolean}}
        - $ref: "#/components/parameters/clip"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: post
      x-right: post
      summary: Write an entry
      description: It needs `kind`, and `board` or `parent`. With `if_version`, another version is a `conflict`.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Write"}}}}
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}
  /entries/{id}:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    get:
      operationId: getEntry
      x-right: read
      summary: Read an entry, current or not
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}
  /entries/{id}/retract:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    post:
      operationId: retract
      x-right: admin
      summary: Take an entry out of views and search
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}
  /entries/{id}/correct:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    post:
      operationId: correct
      x-right: reply
      summary: Replace a role's output with a person's version
      description: |
        It answers with the new entry at once, having reopened the run so that what stood on the old one is redone.
        What breaks the role's `writes` is `invalid`. It is a `conflict` if the entry is no longer current,
        or its run has been rerun.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Correction"}}}}
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        default: {$ref: "#/components/responses/Error"}
  /import:
    post:
      operationId: importEntries
      x-right: admin
      summary: Write a batch of entries, whole or not at all
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Import"}}}}
      responses:
        "200": {description: What changed, content: {application/json: {schema: {$ref: "#/components/schemas/Imported"}}}}
        default: {$ref: "#/components/responses/Error"}
  /search:
    get:
      operationId: search
      x-right: read
      summary: Search a board's current entries, best first
      description: With neither `scope` nor `role`, it looks behind every wall. Each page is ranked afresh, so a write between two may move a hit across them.
      parameters:
        - {name: board, in: query, required: true, schema: {type: string}}
        - {name: q, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/kind"
        - {name: scope, in: query, description: Read from within this scope., schema: {type: string}}
        - {name: role, in: query, description: Read as this role., schema: {type: string}}
        - {name: literal, in: query, description: "If false, it also finds entries that are only related to a match, as a view does.", schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/clip"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The hits, content: {application/json: {schema: {$ref: "#/components/schemas/HitPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /query:
    post:
      operationId: query
      x-right: read
      summary: Run one SQLite SELECT over the current entries of a board or a run. It writes nothing.
      description: Each kind is a table, with the fields of its entries and of their data as columns.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SQL"}}}}
      responses:
        "200": {description: The whole result, content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}}
        default: {$ref: "#/components/responses/Error"}
  /sheets:
    post:
      operationId: sheet
      x-right: read
      summary: Turn a table into a file for a spreadsheet. It reads and writes nothing.
      description: Each row needs a value for each column. A number keeps its digits, and no cell becomes a formula.
      parameters: [{name: format, in: query, required: true, schema: {enum: [csv, xlsx]}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}}
      responses:
        "200":
          description: The file
          content:
            "text/csv; charset=utf-8": {}
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
        default: {$ref: "#/components/responses/Error"}
  /view:
    post:
      operationId: view
      x-right: read
      summary: The sources that fit a budget. It writes nothing.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ViewRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Error"}

  /runs:
    get:
      operationId: listRuns
      x-right: read
      summary: List runs, each with the start of its first entry as `goal`
      parameters:
        - $ref: "#/components/parameters/board"
        - {name: scope, in: query, description: Exactly this scope., schema: {type: string, minLength: 1}}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: startRun
      x-right: post
      summary: Start a run. Agents work it; this server does not.
      description: With no `team`, `rules` or `reads`, the run is of the team attached to the entry's board. To give any of those needs `admin`.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Start"}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    get:
      operationId: getRun
      x-right: read
      summary: Read a run
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}/graph:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    get:
      operationId: getGraph
      x-right: read
      summary: A run with all its tasks, calls and entries, in one answer
      description: Follow `/events?run=ID&after=SEQ&records=true` to keep it current.
      parameters:
        - {name: clip, in: query, description: Characters kept of each entry., schema: {type: integer, minimum: 1, maximum: 1000, default: 160}}
      responses:
        "200": {description: The graph, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}/compare:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    get:
      operationId: compare
      x-right: read
      summary: How a run's outputs differ from another's
      description: Outputs are paired by their role and their place in the run, and the rest by item and kind. Items are paired by their key.
      parameters:
        - {name: with, in: query, description: "Any run. Default: the one before a rerun.", schema: {$ref: "#/components/schemas/EntryID"}}
      responses:
        "200": {description: The comparison, content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    post:
      operationId: cancel
      x-right: admin
      summary: Stop a run. One that has ended is returned as it is.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}/rerun:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    post:
      operationId: rerun
      x-right: admin
      summary: Start a new run of a run's goal, which reuses the calls that have not changed
      description: |
        It reads no file: the new run has the goal's newest items, and the boards as they are now. It answers with
        the new run once those items are copied. The goal's last run is cancelled if it is open, but while one
        of its tasks is leased the request is a `conflict`.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Rerun"}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /stale:
    get:
      operationId: listStale
      x-right: read
      summary: List results that rest on an entry since replaced or retracted, oldest run first
      description: |
        There is a row for each such entry. `board` matches if the run or that entry is on it. A run that a rerun
        has replaced is left out, unless `run` names it.
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/StalePage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /stale/files:
    get:
      operationId: listChangedFiles
      x-right: admin
      summary: List the runs whose files have changed on the server's machine
      description: |
        It reads the `--each` and `--docs` of the runs that were started with the server's folder, as `coordinator stale` does,
        and writes nothing. A token with a board or a scope is refused.
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/FileChangesPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /erase:
    post:
      operationId: erase
      x-right: admin
      summary: Remove a scope of a board, or some entries, from every file
      description: It answers once the bytes are gone, and is safe to repeat. A token with a scope may not erase.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}}
      responses:
        "200": {description: "What went, or would go", content: {application/json: {schema: {$ref: "#/components/schemas/Erased"}}}}
        default: {$ref: "#/components/responses/Error"}
  /timers:
    get:
      operationId: listTimers
      x-right: read
      summary: List the timers that are armed, by board, scope and name
      parameters:
        - $ref: "#/components/parameters/board"
        - {name: scope, in: query, schema: {type: string, minLength: 1}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ArmedTimerPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /spending:
    get:
      operationId: listSpending
      x-right: read
      summary: List today's spend against the daily caps
      description: With `board`, its total and then the `limit` scopes that took most tokens. Without, each board's total. A token with a scope gets that scope alone.
      parameters:
        - $ref: "#/components/parameters/board"
        - {name: scope, in: query, schema: {type: string, minLength: 1}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The list, content: {application/json: {schema: {$ref: "#/components/schemas/SpendingPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /rules/{digest}:
    parameters: [{name: digest, in: path, required: true, description: The `rules` of a run or a board., schema: {type: string}}]
    get:
      operationId: getRules
      x-right: read
      summary: Read a team's triggers and limits
      responses:
        "200": {description: The rules, content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}}
        default: {$ref: "#/components/responses/Error"}

  /tasks:
    get:
      operationId: listTasks
      x-right: read
      summary: List tasks
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/TaskPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /tasks/{id}:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: getTask
      x-right: read
      summary: Read a task
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Error"}
  /calls:
    get:
      operationId: listCalls
      x-right: read
      summary: List model calls
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/CallPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /calls/{id}:
    parameters: [{$ref: "#/components/parameters/callId"}]
    get:
      operationId: getReceipt
      x-right: admin
      summary: Read a call with its receipt
      responses:
        "200": {description: The receipt, content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: {$ref: "#/components/responses/Error"}

  /trace/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string, pattern: "^[etc][0-9]+$"}}]
    get:
      operationId: trace
      x-right: read
      summary: What led to a run, entry, task or call, and what came of it
      responses:
        "200": {description: The lineage, content: {application/json: {schema: {$ref: "#/components/schemas/Lineage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /entries/{id}/why:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    get:
      operationId: why
      x-right: read
      summary: Why a role has not run on an entry, or that it has
      parameters: [{name: role, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The cause, content: {application/json: {schema: {$ref: "#/components/schemas/Waking"}}}}
        default: {$ref: "#/components/responses/Error"}
  /calls/{id}/entries/{entry}:
    parameters:
      - $ref: "#/components/parameters/callId"
      - {name: entry, in: path, required: true, schema: {$ref: "#/components/schemas/EntryID"}}
    get:
      operationId: whyNotSeen
      x-right: admin
      summary: Why a call did not see an entry, or that it did
      responses:
        "200": {description: The cause, content: {application/json: {schema: {$ref: "#/components/schemas/Sighting"}}}}
        default: {$ref: "#/components/responses/Error"}

  /inbox:
    get:
      operationId: inbox
      x-right: reply
      summary: List all that waits for a person, oldest task first
      parameters:
        - $ref: "#/components/parameters/board"
        - $ref: "#/components/parameters/run"
      responses:
        "200": {description: The asks, content: {application/json: {schema: {$ref: "#/components/schemas/AskPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /inbox/{id}:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: askStatus
      x-right: reply
      summary: Whether a reply would be considered, or else what became of the ask
      parameters:
        - {name: token, in: query, description: "The ask's. Default: whatever the task asks, or asked last.", schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/AskStatus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /inbox/{id}/inputs:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    get:
      operationId: askInputs
      x-right: reply
      summary: List the entries that an ask's `inputs` names, in that order
      description: |
        They include those that only its role may see. It is a `conflict` if the task asks nothing now,
        or the entry at the cursor is no longer among them.
      parameters:
        - $ref: "#/components/parameters/clip"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /tasks/{id}/reply:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: reply
      x-right: reply
      summary: Answer an ask. If someone else was first, it is a `conflict` that says what happened.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Reply"}}}}
      responses:
        "200": {$ref: "#/components/responses/Task"}
        default: {$ref: "#/components/responses/Error"}
  /tasks/{id}/retry:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: retryTask
      x-right: admin
      summary: Retry a failed or escalated task
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Retry"}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /runs/{id}/retry:
    parameters: [{$ref: "#/components/parameters/entryId"}]
    post:
      operationId: retryRun
      x-right: admin
      summary: Retry a run's failed tasks, and all that a limit cancelled
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Retry"}}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}

  /queues:
    get:
      operationId: listQueues
      x-right: read
      summary: List every role that a run or a board has had, with its open work
      responses:
        "200": {description: The queues, content: {application/json: {schema: {$ref: "#/components/schemas/QueuePage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /agents:
    get:
      operationId: listAgents
      x-right: read
      summary: List the agents heard from lately
      responses:
        "200": {description: The agents, content: {application/json: {schema: {$ref: "#/components/schemas/AgentPage"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: announce
      x-right: work
      summary: Stay on that list for five seconds, or leave it with no slots
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
      responses:
        "204": {description: Heard}
        default: {$ref: "#/components/responses/Error"}
  /leases:
    post:
      operationId: lease
      x-right: work
      summary: Wait for a task of the agent's team and roles, and lease it
      description: The agent is listed while it waits.
      parameters:
        - {name: wait, in: query, description: Seconds., schema: {type: integer, minimum: 0, maximum: 300, default: 25}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
      responses:
        "200": {description: The lease, content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}}
        "204": {description: No task became ready. Ask again.}
        default: {$ref: "#/components/responses/Error"}
  /leases/{id}/renew:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: renew
      x-right: work
      summary: Start the lease's term afresh
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}}
      responses:
        "204": {description: Renewed}
        default: {$ref: "#/components/responses/Error"}
  /leases/{id}/input:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: input
      x-right: work
      summary: What a role's command is given, by the role's own budget and `sees`
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}}
      responses:
        "200": {description: The input, content: {application/json: {schema: {$ref: "#/components/schemas/Input"}}}}
        default: {$ref: "#/components/responses/Error"}
  /leases/{id}/material:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: material
      x-right: work
      summary: All that the leased task may see, whole
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/MaterialRequest"}}}}
      responses:
        "200": {description: The material, content: {application/json: {schema: {$ref: "#/components/schemas/Material"}}}}
        default: {$ref: "#/components/responses/Error"}
  /leases/{id}/view:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: leaseView
      x-right: work
      summary: The leased task's playbooks, pinned entries and hits that fit a budget
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LeaseViewRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/View"}
        default: {$ref: "#/components/responses/Error"}
  /leases/{id}/finish:
    parameters: [{$ref: "#/components/parameters/taskId"}]
    post:
      operationId: finish
      x-right: work
      summary: End the lease. On an error nothing lands.
      parameters: [{$ref: "#/components/parameters/idempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
      responses:
        "204": {description: Finished}
        default: {$ref: "#/components/responses/Error"}

  /tokens:
    get:
      operationId: listTokens
      x-right: admin
      summary: List the created tokens, by name
      responses:
        "200": {description: The tokens, content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createToken
      x-right: admin
      summary: Create a token
      description: |
        The answer has its secret as `token`, which cannot be had again. A name in use is a `conflict`. A created
        token may create only tokens with its own board and scope, and that expire no later than it does.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TokenLimits"}}}}
      responses:
        "200": {description: The token, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
        default: {$ref: "#/components/responses/Error"}
  /tokens/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: revokeToken
      x-right: admin
      summary: End a token, and its open requests
      responses:
        "200": {description: What it was, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: chilpan_PORT}

  parameters:
    boardName: {name: board, in: path, required: true, schema: {type: string}}
    entryId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/EntryID"}}
    taskId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/TaskID"}}
    callId: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/CallID"}}
    board: {name: board, in: query, schema: {type: string}}
    run: {name: run, in: query, schema: {$ref: "#/components/schemas/EntryID"}}
    kind: {name: kind, in: query, description: Repeat it for several., schema: {type: array, items: {type: string}}}
    clip: {name: clip, in: query, description: "Keep this many characters of each entry's text, and replace longer data with `data_start`.", schema: {type: integer, minimum: 1}}
    order: {name: order, in: query, schema: {enum: [oldest, newest], default: oldest}}
    cursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: The same request with the same key lands once, however often it is sent.
      schema: {type: string}

  responses:
    Error: {description: A failure, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    Board: {description: The board, content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}}
    Entry: {description: The entry, content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}}
    Run: {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    Task: {description: The task, content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}
    View: {description: The view, content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}}

  schemas:
    EntryID: {type: string, pattern: "^e[0-9]+$"}
    TaskID: {type: string, pattern: "^t[0-9]+$"}
    CallID: {type: string, pattern: "^c[0-9]+$"}
    EntryIDs: {type: array, items: {$ref: "#/components/schemas/EntryID"}}
    TaskIDs: {type: array, items: {$ref: "#/components/schemas/TaskID"}}
    Strings: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Duration: {type: integer, description: Nanoseconds.}
    Next: {type: string, description: The `cursor` of the next page. The last page has none.}

    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              description: |
                `invalid` 400 (405 for a wrong method, 413 for a body that is too large), `unauthorized` 401,
                `forbidden` 403, `not_found` 404, `conflict` and `lease_lost` 409, `busy` 429, `internal` 500,
                `unavailable` and `locked` 503, `full` 507.
              enum: [invalid, unauthorized, forbidden, not_found, conflict, lease_lost, busy, internal, unavailable, locked, full]
            message: {type: string}
    Status:
      type: object
      required: [seq, removals, teams]
      properties:
        seq: {type: integer}
        removals: {type: integer, description: "Grows with each erasure and each prune that removes anything. Those send no event, so drop your copies when it does."}
        teams: {$ref: "#/components/schemas/Strings"}
        token: {$ref: "#/components/schemas/Token", description: "That of this request, unless it is the folder's own."}

    TokenLimits:
      type: object
      required: [name, can]
      properties:
        name: {type: string}
        can: {type: array, minItems: 1, items: {enum: [read, post, reply, work, admin]}}
        board: {type: string, description: The only board that it reaches.}
        scope: {type: string, description: The only scope.}
        expires: {$ref: "#/components/schemas/Time"}
    Token:
      allOf: [{$ref: "#/components/schemas/TokenLimits"}]
      properties:
        created: {$ref: "#/components/schemas/Time"}
        creator: {type: string, description: "The token that made it, unless that was the folder's own."}
    NewToken:
      allOf: [{$ref: "#/components/schemas/Token"}]
      required: [token]
      properties:
        token: {type: string, description: Its secret.}
    TokenPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}

    Board:
      type: object
      required: [id, entries, runs, updated]
      properties:
        id: {type: string}
        entries: {type: integer, description: "Current ones. To a token with a scope, this and runs are 0, and updated is the zero time."}
        runs: {type: integer}
        team: {type: string, description: The attached team.}
        rules: {type: string, description: The digest of its rules.}
        since: {type: integer, description: The latest change before those rules were attached.}
        require_scope: {type: boolean, description: It refuses an entry with no scope.}
        updated: {$ref: "#/components/schemas/Time"}
    Content:
      description: What a writer gives of an entry.
      type: object
      properties:
        board: {type: string}
        kind: {type: string}
        text: {type: string}
        author: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        data: {description: Any JSON.}
        title: {type: string}
        source: {type: string}
        part: {type: string, description: The sheet or attachment within source.}
        line: {type: integer}
        end_line: {type: integer}
        unit: {type: string, description: "What line and end_line count if not lines: page, row, paragraph, slide or cell."}
        order: {type: integer, description: "Its place among the passages of source, from 1."}
        tags: {$ref: "#/components/schemas/Strings"}
        key: {type: string}
        scope: {type: string}
        parent: {$ref: "#/components/schemas/EntryID"}
        cites: {$ref: "#/components/schemas/EntryIDs"}
        confidence: {type: number, minimum: 0, maximum: 1}
        pinned: {type: boolean}
        visible_to: {$ref: "#/components/schemas/Strings"}
        system: {type: boolean}
    Write:
      allOf: [{$ref: "#/components/schemas/Content"}]
      properties:
        if_version: {type: integer, minimum: 0, description: Write only if `key` is at this version. 0 means create only.}
    Entry:
      allOf: [{$ref: "#/components/schemas/Content"}]
      required: [id, board, kind, text, time, seq]
      properties:
        id: {$ref: "#/components/schemas/EntryID"}
        version: {type: integer}
        run: {$ref: "#/components/schemas/EntryID"}
        task: {$ref: "#/components/schemas/TaskID"}
        covers: {$ref: "#/components/schemas/EntryIDs"}
        seq: {type: integer}
        corrects: {$ref: "#/components/schemas/EntryID", description: "The output of `task` that a person, its `author`, replaced with it."}
        stale: {$ref: "#/components/schemas/StaleRows", description: "Of a role's output. Only from `GET /entries/{id}`."}
        ended: {type: integer, description: The change that replaced or retracted it.}
        replaced_by: {$ref: "#/components/schemas/EntryID"}
        retracted: {type: boolean}
        removed: {type: boolean, description: "An import retracted it, because its file no longer holds it."}
        clipped: {type: boolean, description: "`clip` took some of its text or data."}
        data_start: {type: string, description: "The first `clip` characters of the JSON of data that was left out."}
    Entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
    Hit:
      allOf: [{$ref: "#/components/schemas/Entry"}]
      required: [score, signal]
      properties:
        score: {type: number}
        signal: {type: string, description: What brought it in.}
        match:
          $ref: "#/components/schemas/Strings"
          description: |
            Only from `GET /search`: about 240 characters of its text or data, around the query's words or else from the start.
            The strings are plain and matched text in turn, and the first and last are plain. "…" marks a cut.
    Import:
      type: object
      required: [board, entries]
      properties:
        board: {type: string}
        scope: {type: string, description: For entries that name none.}
        entries: {type: array, description: The kind defaults to `passage`., items: {$ref: "#/components/schemas/Content"}}
        wake: {type: boolean, description: The entries wake the attached team.}
    Imported:
      type: object
      required: [added, replaced, unchanged, retracted]
      properties: {added: {type: integer}, replaced: {type: integer}, unchanged: {type: integer}, retracted: {type: integer}}

    Limits:
      type: object
      properties:
        tasks: {type: integer}
        depth: {type: integer}
        time: {$ref: "#/components/schemas/Duration"}
        tokens: {type: integer}
        cost: {type: number}
        daily: {$ref: "#/components/schemas/Spend", description: Of all runs on the board.}
        daily_per_scope: {$ref: "#/components/schemas/Spend", description: Of all runs in one scope of the board.}
    Spend:
      description: A cap on the model calls of one day.
      type: object
      properties:
        tokens: {type: integer}
        cost: {type: number}
    Role:
      type: object
      required: [name, when, writes]
      properties:
        name: {type: string}
        when: {$ref: "#/components/schemas/Strings"}
        where: {type: string}
        gather: {$ref: "#/components/schemas/Strings"}
        self: {type: boolean}
        writes: {type: string}
        many: {type: integer, description: "The most entries of one task. Default: any number."}
        visible_to: {$ref: "#/components/schemas/Strings"}
        attempts: {type: integer}
        person: {$ref: "#/components/schemas/Contract", description: "If set, the role's tasks wait in the inbox."}
        external: {$ref: "#/components/schemas/Contract", description: "If set, a program of the user's leases them."}
        output: {$ref: "#/components/schemas/Contract", description: "For any other role, what a person's correction of its output must satisfy."}
        deadline: {$ref: "#/components/schemas/Duration", description: "How long a person has to answer, after which the task escalates."}
    Contract:
      description: What a person or an external program is asked for, and what the coordinator holds its answer to.
      type: object
      properties:
        task: {type: string}
        schema: {description: The JSON Schema of each entry's data.}
        words: {type: array, items: {type: integer}, minItems: 2, maxItems: 2}
        headings: {$ref: "#/components/schemas/Strings"}
        cite: {type: boolean}
        keyed: {type: boolean}
        confidence: {type: boolean}
        budget: {type: integer, description: Tokens of the role's view.}
        sees: {$ref: "#/components/schemas/Strings"}
        no_search: {type: boolean}
        no_history: {type: boolean}
        no_whole: {type: boolean, description: An item's document is only searched.}
        siblings: {type: boolean}
        evidence: {type: boolean, description: Each entry must cite something other than the goal and its questions.}
    Rules:
      description: The part of a team that the coordinator needs.
      type: object
      required: [team, roles]
      properties:
        team: {type: string}
        file: {type: string, description: A digest of the team file.}
        reads: {$ref: "#/components/schemas/Strings"}
        added: {$ref: "#/components/schemas/Strings", description: "Those of `reads` that were given with the goal, and are not the team's."}
        result: {type: string}
        limits: {$ref: "#/components/schemas/Limits"}
        roles: {type: array, items: {$ref: "#/components/schemas/Role"}}
        serial: {enum: [all, scoped], description: "The runs that take turns within a scope of a board."}
        handover: {type: boolean, description: An open escalation holds the later runs of its scope.}
        timers: {type: array, items: {$ref: "#/components/schemas/Timer"}, description: They fire on a board that the team is attached to.}
    Timer:
      description: It has either `after` and `since`, or `cron`.
      type: object
      required: [name, post]
      properties:
        name: {type: string}
        after: {$ref: "#/components/schemas/Duration"}
        since: {$ref: "#/components/schemas/Strings", description: Kinds whose newest entry starts the wait.}
        unless: {$ref: "#/components/schemas/Strings", description: Kinds that end the wait.}
        cron: {type: string}
        zone: {type: string, default: UTC}
        post:
          type: object
          required: [kind]
          properties:
            kind: {type: string}
            text: {type: string}
            data: {description: Any JSON.}
    Erasure:
      description: Either `board` and `scope`, or `entries`.
      type: object
      properties:
        board: {type: string}
        scope: {type: string}
        entries: {$ref: "#/components/schemas/EntryIDs"}
        "yes": {type: boolean, description: "Without it, nothing changes."}
    Erased:
      type: object
      required: [entries, runs, stopped, tasks, calls, receipts, tokens, derived, other_boards, backups]
      properties:
        entries: {$ref: "#/components/schemas/EntryIDs"}
        runs: {$ref: "#/components/schemas/EntryIDs", description: Those that go whole.}
        stopped: {type: integer, description: Those runs that had not ended.}
        tasks: {type: integer}
        calls: {type: integer}
        receipts: {type: integer, description: "Blanked, of calls that stay."}
        tokens: {type: integer, description: "Revoked, since they were for that scope alone."}
        derived: {$ref: "#/components/schemas/EntryIDs", description: "Not reached: entries that were written from the erased ones, or by a program or person who could see them."}
        other_boards: {$ref: "#/components/schemas/Strings", description: "Not reached: boards with a scope of the same name."}
        backups: {$ref: "#/components/schemas/Strings", description: "Not reached: other board files in the coordinator's folder."}
    ArmedTimer:
      type: object
      required: [id, board, name, due]
      properties:
        id: {type: string, description: BOARD/SCOPE/NAME}
        board: {type: string}
        scope: {type: string}
        name: {type: string}
        due: {$ref: "#/components/schemas/Time"}
        since: {$ref: "#/components/schemas/EntryID", description: The entry that armed it. A cron timer has none.}
        follows: {$ref: "#/components/schemas/Strings", description: The timers whose firings led to that entry.}
    ArmedTimerPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ArmedTimer"}}
        next: {$ref: "#/components/schemas/Next"}
    Spending:
      type: object
      required: [board, resets, spent]
      properties:
        board: {type: string}
        scope: {type: string, description: None for the board's total.}
        resets: {$ref: "#/components/schemas/Time"}
        spent: {$ref: "#/components/schemas/Usage"}
        reserved: {$ref: "#/components/schemas/Usage"}
        cap: {$ref: "#/components/schemas/Spend"}
    SpendingPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Spending"}}
    Team:
      description: Either `team` or `rules`.
      type: object
      properties:
        team: {type: string, description: "A built-in team's name, never a path."}
        rules: {$ref: "#/components/schemas/Rules"}
        reads: {$ref: "#/components/schemas/Strings", description: More boards for its views to draw on.}
    Attach:
      allOf: [{$ref: "#/components/schemas/Team"}]
      properties:
        require_scope: {type: boolean, description: "Whether the board refuses an entry with no scope. Default: as it is."}
    Start:
      allOf: [{$ref: "#/components/schemas/Team"}]
      required: [entry]
      properties:
        entry: {$ref: "#/components/schemas/Content", description: "The kind defaults to `goal`, and the board to a new one."}
    Rerun:
      description: With neither `team` nor `rules`, it has the run's own rules.
      type: object
      properties:
        team: {type: string, description: "A built-in team's name, never a path."}
        rules: {$ref: "#/components/schemas/Rules"}
        reads: {$ref: "#/components/schemas/Strings", description: "Replaces the boards that the run was given beyond its team's, even if it is empty."}
        fresh: {type: boolean, description: Reuse nothing.}
    Usage:
      type: object
      required: [calls, prompt_tokens, completion_tokens]
      properties:
        calls: {type: integer}
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        cached_tokens: {type: integer, description: The part of `prompt_tokens` that was read from the provider's cache.}
        cache_write_tokens: {type: integer, description: The part that was written to it.}
        reasoning_tokens: {type: integer, description: The part of `completion_tokens` that went on reasoning.}
        unreported_tokens: {type: integer, description: Charged beyond a server's count that was plainly made up.}
        cost: {type: number}
    Run:
      type: object
      required: [id, board, team, rules, state, reason, tasks, open, leased, failed, escalated, usage, started, updated, worked]
      properties:
        id: {$ref: "#/components/schemas/EntryID"}
        board: {type: string}
        scope: {type: string}
        team: {type: string}
        rules: {type: string, description: The digest of the rules that it started with.}
        goal: {type: string, description: "In lists only: the start of the first entry's text, or else of its data."}
        lacks_agent: {type: boolean, description: It can go no further until an agent connects.}
        sources: {type: array, items: {$ref: "#/components/schemas/Source"}, description: "What the result rests on. Only from `GET /runs/{id}`."}
        stale: {$ref: "#/components/schemas/StaleRows", description: "Of the result. Only from `GET /runs/{id}`."}
        outputs: {$ref: "#/components/schemas/Comparison", description: "Of a rerun that is done or partial. Only from `GET /runs/{id}`."}
        state: {enum: [cancelled, limit, running, waiting, partial, done, failed, escalated, stalled]}
        reason: {type: string}
        result: {$ref: "#/components/schemas/EntryID"}
        tasks: {type: integer}
        open: {type: integer}
        leased: {type: integer}
        delayed: {type: integer, description: "Leased, and waiting for a model's provider."}
        failed: {type: integer}
        escalated: {type: integer}
        gathering: {type: integer}
        waiting: {type: integer, description: For a person.}
        queued: {type: integer, description: Until the run's turn comes.}
        serial: {type: boolean, description: "It takes turns with the other runs of its team, board and scope."}
        behind: {$ref: "#/components/schemas/EntryID", description: "The run whose turn it waits for, or that holds it."}
        handed_over: {type: boolean, description: "It has an open escalation, which holds the later runs."}
        rested: {type: boolean, description: "It has ended or waited for a person, so later runs may have gone ahead."}
        on_hold: {type: boolean, description: An earlier run is handed over.}
        unwoken: {$ref: "#/components/schemas/EntryIDs", description: Entries whose tasks a limit prevented.}
        dropped: {$ref: "#/components/schemas/EntryIDs", description: "What people had written, and a correction or retry retracted with the work that it stood on."}
        usage: {$ref: "#/components/schemas/Usage"}
        reserved: {$ref: "#/components/schemas/Usage"}
        rerun_of: {$ref: "#/components/schemas/EntryID", description: "Set on a rerun, as the next four may be."}
        replaces: {$ref: "#/components/schemas/EntryIDs", description: "The first run of the goal and all its earlier reruns, newest first."}
        date: {$ref: "#/components/schemas/Time", description: "When that first run started, which is today in every prompt."}
        fresh: {type: boolean, description: It reuses nothing.}
        saved: {$ref: "#/components/schemas/Usage", description: What the calls that it reused had cost. They are not in `usage`.}
        kept: {type: integer, description: "How many of people's answers, decisions, corrections and retractions a rerun took over."}
        actions: {type: integer, description: Its calls of tools that are not repeatable.}
        last_rerun: {$ref: "#/components/schemas/EntryID", description: "Its newest rerun. It can then no longer be retried, corrected or replied to."}
        replaced_by: {$ref: "#/components/schemas/EntryID", description: "Its newest rerun that is done or partial, which views show in its place."}
        started: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}
        worked: {$ref: "#/components/schemas/Duration"}
    Comparison:
      description: How the outputs of a run differ from those of another, apart from the ids that they cite.
      type: object
      required: [with, same, changed, new, gone, outputs]
      properties:
        with: {$ref: "#/components/schemas/EntryID", description: "By default `rerun_of`, or if that ended with no result, the last run before it that had one."}
        same: {type: integer}
        changed: {type: integer}
        new: {type: integer}
        gone: {type: integer}
        outputs: {type: array, items: {$ref: "#/components/schemas/OutputChange"}, description: The first thousand of those that are not the same.}
        dropped: {$ref: "#/components/schemas/EntryIDs", description: "People's corrections that it did not keep, since what they corrected has changed. Not with the parameter `with`."}
    OutputChange:
      type: object
      required: [state, kind]
      properties:
        state: {enum: [changed, new, gone]}
        kind: {type: string}
        item: {type: string, description: The place of the item that it is beneath.}
        entry: {$ref: "#/components/schemas/EntryID", description: "This run's output, unless it is gone."}
        was: {$ref: "#/components/schemas/EntryID", description: "The other run's output, unless it is new."}
    StaleRows:
      description: The first hundred of the changed entries that an output rests on. It is stale if there are any.
      type: array
      items: {$ref: "#/components/schemas/Stale"}
    Stale:
      description: A result rests on an entry that has since been replaced or retracted. A token that may not read that entry gets no text or place.
      type: object
      required: [run, board, team, result, passage, kind, state, old, new]
      properties:
        run: {$ref: "#/components/schemas/EntryID"}
        board: {type: string, description: The run's.}
        team: {type: string}
        result: {$ref: "#/components/schemas/EntryID"}
        passage: {$ref: "#/components/schemas/EntryID", description: The entry that changed. It may be of any kind.}
        kind: {type: string}
        source: {type: string}
        place: {type: string, description: "Its file and line, page or row."}
        state: {enum: [replaced, retracted]}
        old: {type: string, description: "Its text and data, cut after 16 KiB."}
        new: {type: string, description: The same of its current version. Empty if it was retracted.}
        title: {type: string}
        new_title: {type: string}
        replaced_by: {$ref: "#/components/schemas/EntryID", description: Its current version.}
    FileChanges:
      type: object
      required: [run]
      properties:
        run: {$ref: "#/components/schemas/EntryID"}
        stale: {type: array, items: {$ref: "#/components/schemas/FileChange"}, description: The first hundred differences between its items and their files.}
        unread_docs: {type: array, items: {type: string}, description: The first hundred files of its `--docs` that have changed since their board read them.}
        problem: {type: string, description: Why its files cannot be compared.}
    FileChange:
      description: Like a Stale, but the new text is in a file and not on the board.
      type: object
      required: [run, board, team, kind, state, old, new]
      properties:
        run: {$ref: "#/components/schemas/EntryID"}
        board: {type: string}
        team: {type: string}
        result: {type: string, description: The run's. Empty if its team names none.}
        passage: {$ref: "#/components/schemas/EntryID", description: The item or passage that changed. One that was added has none.}
        kind: {type: string}
        source: {type: string}
        place: {type: string}
        state: {enum: [replaced, retracted, added]}
        old: {type: string}
        new: {type: string}
        title: {type: string}
        new_title: {type: string}
    Source:
      type: object
      description: An entry that a citation leads to, followed until one names a source or cites nothing.
      required: [cited, id, board, kind]
      properties:
        cited: {$ref: "#/components/schemas/EntryID", description: The citation in the result.}
        id: {$ref: "#/components/schemas/EntryID"}
        board: {type: string}
        kind: {type: string}
        source: {type: string}
        part: {type: string, description: The sheet or attachment within source.}
        line: {type: integer}
        end_line: {type: integer}
        unit: {type: string}
        title: {type: string}
        text: {type: string, description: Its first 100 characters.}
    Task:
      type: object
      required: [id, board, run, team, role, entry, state, depth, attempts]
      properties:
        id: {$ref: "#/components/schemas/TaskID"}
        board: {type: string}
        run: {$ref: "#/components/schemas/EntryID"}
        team: {type: string}
        role: {type: string}
        entry: {$ref: "#/components/schemas/EntryID"}
        state: {enum: [gathering, queued, ready, leased, retrying, waiting, done, failed, escalated, cancelled]}
        reason: {type: string}
        outputs: {$ref: "#/components/schemas/EntryIDs"}
        depth: {type: integer}
        holds: {$ref: "#/components/schemas/TaskIDs", description: Gathers that wait for this task.}
        waits_for: {type: integer, description: Open tasks that hold this gather.}
        attempts: {type: integer}
        dismissed: {type: boolean, description: "It escalated, and a person took it out of the inbox."}
        quotable: {type: boolean, description: "It saw only what all readers of its output may, so its notice may say why it failed."}
        delay: {type: string, description: "What a leased task is waiting for, while its model's provider is down or limits requests."}
        action: {$ref: "#/components/schemas/EntryID", description: "The `tool_call` entry of a call that is not repeatable, until its outcome is known."}
        pending: {type: string, description: "A digest of the call that it has put to a person, until that is refused or has run."}
        deadline: {$ref: "#/components/schemas/Time", description: "When a waiting task escalates, or its call is refused."}
        past_asks: {type: array, items: {$ref: "#/components/schemas/PastAsk"}, description: "How its last 20 asks ended, oldest first. Only an admin gets them."}
        redo:
          type: object
          additionalProperties: {$ref: "#/components/schemas/EntryID"}
          description: By tool, the last action in retracted work that the task does again. A person is asked before it calls such a tool.
        agent: {type: string}
        file: {type: string, description: "That agent's version of the team file, which may not be the run's."}
        token: {type: integer, description: The fencing counter.}
        due: {$ref: "#/components/schemas/Time"}
        started: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
    Graph:
      type: object
      required: [seq, run, tasks, calls, entries]
      properties:
        seq: {type: integer, description: Every change up to this one is in it.}
        run: {$ref: "#/components/schemas/Run"}
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
        entries: {$ref: "#/components/schemas/Entries", description: Replaced and retracted ones too.}

    Call:
      type: object
      required: [id, board, role, purpose, model, state, budget, reserved, usage, started]
      properties:
        id: {$ref: "#/components/schemas/CallID"}
        board: {type: string}
        run: {$ref: "#/components/schemas/EntryID"}
        task: {$ref: "#/components/schemas/TaskID"}
        role: {type: string}
        token: {type: integer, description: Of the lease that it was made under.}
        purpose: {type: string}
        model: {type: string}
        endpoint: {type: string, description: A digest of the model's base URL.}
        state: {enum: [sent, done, rejected, failed, lost]}
        reason: {type: string}
        budget: {type: integer}
        reserved: {$ref: "#/components/schemas/Usage", description: "Its `completion_tokens` are the cap that was sent, of which `reasoning_tokens` are the allowance for reasoning."}
        usage: {$ref: "#/components/schemas/Usage"}
        erased: {type: boolean, description: "Its task read or wrote an entry that has been erased, so its receipt is blank."}
        fingerprint: {type: string, description: The same for requests to one model that differ only in entry ids and the line numbers in labels.}
        reuses: {$ref: "#/components/schemas/CallID", description: The call of an earlier run whose reply answered this one. Nothing was sent or charged.}
        saved: {$ref: "#/components/schemas/Usage", description: What that reply had cost.}
        started: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
    Receipt:
      allOf: [{$ref: "#/components/schemas/Call"}]
      required: [seq, tokens, scale, layers, included, omitted, request, reply]
      properties:
        seq: {type: integer, description: The board as the view read it.}
        query: {type: string}
        tokens: {type: integer, description: "Of the prompt, by our counter."}
        scale: {type: number}
        window: {type: integer, description: "The server's, if it had proved small."}
        slack: {type: integer, description: Tokens given up after the server had counted a larger view.}
        reads:
          description: Of the board, since the task's last call.
          type: array
          items: {type: object, properties: {seq: {type: integer}, vector: {type: array, items: {type: number}}}}
        layers: {type: [object, "null"], additionalProperties: {type: integer}}
        included: {$ref: "#/components/schemas/Placements"}
        omitted: {$ref: "#/components/schemas/Placements"}
        reach:
          description: How far the view looked beyond its pinned entries and inputs.
          type: object
          properties:
            kinds: {$ref: "#/components/schemas/Strings"}
            limit: {type: integer, description: The most hits asked for. Negative if nothing was searched.}
            hits: {type: integer}
            no_history: {type: boolean}
        notes: {$ref: "#/components/schemas/Strings"}
        returned_reasoning: {type: integer, description: "Tokens of reasoning that went back with tool calls, beyond `tokens` and beside the budget."}
        unpriced: {type: boolean, description: "The model had no price, so the cost is not known."}
        fallback: {type: integer, description: "The place in `model.fallback`, from 1, of the model that was asked."}
        adaptations: {type: object, additionalProperties: {type: string}, description: The form of each parameter that was changed to suit the server.}
        ids: {$ref: "#/components/schemas/EntryIDs", description: "Of the entries that the request names, in order."}
        siblings: {$ref: "#/components/schemas/EntryIDs", description: Of the entries whose starts the request lists.}
        named_by: {$ref: "#/components/schemas/EntryIDs", description: Of the entries that gave their names to the tables and columns that the request lists.}
        lines: {type: array, items: {type: integer}, description: Where the sources among them start.}
        request: {type: string, description: "The exact body sent or, with `reuses`, that would have been."}
        reply: {type: string, description: "The exact body received or, with `reuses`, the earlier answer with this run's ids."}
        text: {type: string, description: The answer in it.}
        pruned: {type: boolean, description: Only the call is left.}
        tool_calls: {type: array}
        failure: {type: string, description: Such as cut_off or rate_limited.}
    Placements: {type: [array, "null"], items: {$ref: "#/components/schemas/Placement"}}
    Placement:
      type: object
      required: [id, key, score, tokens, cut, reason]
      properties:
        id: {$ref: "#/components/schemas/EntryID"}
        key: {type: string}
        layer: {type: string}
        score: {type: number}
        tokens: {type: integer}
        cut: {type: boolean}
        reason: {type: string}

    Lineage:
      type: object
      required: [id, tree]
      properties:
        id: {type: string}
        run: {$ref: "#/components/schemas/Run"}
        tree: {$ref: "#/components/schemas/Node", description: "From the run's first entry down to `id`, and all beneath that."}
        sources: {$ref: "#/components/schemas/Nodes", description: "Citations, followed back to file and line."}
        stale: {$ref: "#/components/schemas/StaleRows", description: Of the outputs that `sources` starts from.}
        cited_by: {$ref: "#/components/schemas/Nodes"}
    Nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
    Node:
      type: object
      required: [id, type]
      properties:
        id: {type: string}
        type: {enum: [entry, task, call]}
        kind: {type: string, description: "Of an entry, or a call's purpose."}
        role: {type: string, description: Or an entry's author.}
        state: {type: string}
        text: {type: string, description: "The start of an entry, or the reason for a state."}
        result: {type: boolean}
        again: {type: boolean, description: Its citations are listed where it first appears.}
        source: {type: string}
        part: {type: string, description: The sheet or attachment within source.}
        line: {type: integer}
        end_line: {type: integer}
        unit: {type: string, description: "What line and end_line count if not lines: page, row, paragraph, slide or cell."}
        usage: {$ref: "#/components/schemas/Usage"}
        started: {$ref: "#/components/schemas/Time"}
        finished: {$ref: "#/components/schemas/Time"}
        children: {$ref: "#/components/schemas/Nodes"}
    Cause:
      type: object
      required: [reason, text]
      properties:
        reason: {type: string, description: A stable code.}
        text: {type: string, description: The same for a person.}
        setting: {type: string, description: The team file's key that decides it.}
    Waking:
      allOf: [{$ref: "#/components/schemas/Cause"}]
      required: [role, entry]
      properties:
        role: {type: string}
        entry: {$ref: "#/components/schemas/EntryID"}
        team: {type: string}
        task: {$ref: "#/components/schemas/Task"}
        waits_for: {type: array, items: {$ref: "#/components/schemas/Task"}}
    Sighting:
      allOf: [{$ref: "#/components/schemas/Cause"}]
      required: [call, entry, seen]
      properties:
        call: {$ref: "#/components/schemas/CallID"}
        entry: {$ref: "#/components/schemas/EntryID"}
        seen: {type: boolean}
        placement: {$ref: "#/components/schemas/Placement"}
        instead: {$ref: "#/components/schemas/EntryID", description: "The digest, episode or newer version that stood for it."}

    Ask:
      type: object
      required: [id, board, run, role, reason, text, entry, since, token]
      properties:
        id: {$ref: "#/components/schemas/TaskID"}
        board: {type: string}
        run: {$ref: "#/components/schemas/EntryID"}
        role: {type: string}
        reason: {enum: [person, approval, unknown, escalation], description: "`unknown` is a tool call that may have taken effect."}
        text: {type: string, description: "The role's task, what needs approval, whose outcome is unknown, or why the role cannot."}
        entry: {$ref: "#/components/schemas/Entry"}
        since: {$ref: "#/components/schemas/Time"}
        token: {type: integer, description: "Changes when the task asks again, or another turn makes its call."}
        deadline: {$ref: "#/components/schemas/Time", description: "When it escalates, or its call is refused."}
        later: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: "What the customer has said since: the newest 20 messages, each cut to 2,000 bytes."}
        more_later: {type: boolean, description: "There are more, before those."}
        item: {type: string, description: "The file, row or line of the item that `entry` is, or is beneath."}
        output_schema: {description: "Of an escalation or an approval: the JSON Schema of data that is to become the role's output."}
        inputs: {$ref: "#/components/schemas/EntryIDs", description: "Of a person's role, as the next two are, even once it has escalated at its deadline."}
        writes: {type: string, description: The kind that the reply becomes.}
        schema: {description: The JSON Schema of the reply's data.}
        tool: {type: string}
        arguments: {description: The tool's.}
        key: {type: string, description: The call's idempotency key.}
        may_have_run: {type: string, description: "Why the call may have taken effect already. An `approval` has it only after a restore."}
        ran_before: {$ref: "#/components/schemas/EntryID", description: The `tool_call` of another turn that has made the same call.}
        ran_before_unconfirmed: {type: boolean, description: "The tool never reported success for that call, so it may have had no effect."}
        stopped: {type: boolean, description: "The task was cancelled, so the call cannot be approved."}
    AskStatus:
      type: object
      required: [open]
      properties:
        open: {type: boolean}
        outcome: {type: string, description: "If it is not open, the message of the `conflict` that a reply would get."}
    PastAsk:
      type: object
      required: [token, end]
      properties:
        token: {type: integer, description: "The task's, at the time."}
        end: {enum: [approved, refused, reported, answered, as_result, guided, dismissed, expired, cancelled, restarted]}
        by: {type: string, description: Who replied.}
        call: {$ref: "#/components/schemas/EntryID", description: The `approval` or `tool_call` entry that it was about.}
    Reply:
      description: To an ask with `may_have_run`, a `text` with no `approve` is the call's real outcome, and `approve` runs it again with the same key.
      type: object
      properties:
        text: {type: string}
        data: {description: Any JSON.}
        approve: {type: boolean, description: An approval needs it. False also dismisses an escalation.}
        as_result: {type: boolean, description: "The text and data become the role's output. The task is not retried, and its call does not run."}
        author: {type: string}
        token: {type: integer, description: "The ask's. With it, a reply to an ask that has since changed is refused."}
    Correction:
      description: Whichever of `text` and `data` is left out stays as it was.
      type: object
      properties:
        text: {type: string, description: "Marks such as [e1] in it replace the entry's citations."}
        data: {description: Any JSON but null.}
        author: {type: string, default: user}
    Retry:
      type: object
      properties:
        limits: {$ref: "#/components/schemas/Limits", description: Those that are higher than the run's replace them.}

    Sought:
      type: object
      properties:
        query: {type: string, description: "Under a lease, the default is the entry that woke the task."}
        kinds: {$ref: "#/components/schemas/Strings", description: "Default: all but system entries."}
    Budget:
      type: object
      properties:
        budget: {type: integer, minimum: 1, default: 4000}
        tokenizer: {enum: [o200k_base, cl100k_base], default: o200k_base}
    SQL:
      type: object
      properties:
        board: {type: string}
        run: {type: string, description: "Only this run's entries. The board may then be left out."}
        sql: {type: string, description: "Without it, the result lists the tables and their columns."}
    Table:
      type: object
      required: [columns, rows]
      properties:
        columns: {type: array, items: {type: string}, description: No two are alike.}
        rows: {type: array, items: {type: array, items: {type: [string, number, "null"]}}}
        notes: {type: array, items: {type: string}, description: Where a name may not mean what was meant by it.}
    ViewRequest:
      description: With no `scope` or `role`, it sees only what is open to everyone.
      allOf: [{$ref: "#/components/schemas/Sought"}, {$ref: "#/components/schemas/Budget"}]
      required: [board, query]
      properties: {board: {type: string}, scope: {type: string}, role: {type: string}}
    View:
      type: object
      required: [text, tokens, included, omitted]
      properties:
        text: {type: string}
        tokens: {type: integer}
        included: {$ref: "#/components/schemas/Placements"}
        omitted: {$ref: "#/components/schemas/Placements"}

    Agent:
      type: object
      required: [id, team, roles]
      properties:
        id: {type: string}
        team: {type: string}
        roles: {$ref: "#/components/schemas/Strings"}
        run: {$ref: "#/components/schemas/EntryID", description: It works on this run alone.}
        slots: {type: integer}
        file: {type: string, description: "Its version of the team file, as in the rules. It is given a task of another version only while no agent of that one is connected. An agent with none is given any."}
        state: {enum: [idle, busy], readOnly: true}
        tasks: {$ref: "#/components/schemas/TaskIDs", readOnly: true}
        delay: {type: string, readOnly: true, description: Of the first of its tasks that has one.}
        seen: {$ref: "#/components/schemas/Time", readOnly: true}
    Queue:
      type: object
      required: [team, role, ready, leased]
      properties:
        team: {type: string}
        role: {type: string}
        ready: {type: integer, description: Tasks that wait only for an agent.}
        leased: {type: integer}
    Lease:
      type: object
      required: [fence, term, task, entry, file]
      properties:
        fence:
          type: object
          required: [task, token]
          properties: {task: {$ref: "#/components/schemas/TaskID"}, token: {type: integer}}
        term: {$ref: "#/components/schemas/Duration", description: Renew well within it.}
        task: {$ref: "#/components/schemas/Task"}
        entry: {$ref: "#/components/schemas/Entry"}
        file: {type: string, description: The digest of the run's team file.}
        run_started: {$ref: "#/components/schemas/Time"}
        contract: {$ref: "#/components/schemas/Contract", description: Of an external role.}
        restored: {type: boolean, description: "The run came from a backup. Whatever it has yet to do, it may have done since."}
    Held:
      type: object
      required: [token]
      properties:
        token: {type: integer, minimum: 1, description: The lease's `fence.token`. A replaced holder gets `lease_lost`.}
    Input:
      type: object
      required: [task, entry, inputs, view]
      properties:
        task: {type: string, description: The role's `task`.}
        entry: {$ref: "#/components/schemas/Entry"}
        inputs: {$ref: "#/components/schemas/Entries"}
        view: {type: string, description: "Playbooks, pinned entries, history and hits within the role's budget."}
    MaterialRequest:
      allOf: [{$ref: "#/components/schemas/Held"}, {$ref: "#/components/schemas/Sought"}]
      properties:
        limit: {type: integer, minimum: 0, default: 20, description: The most hits. 0 searches nothing.}
    LeaseViewRequest:
      allOf: [{$ref: "#/components/schemas/Held"}, {$ref: "#/components/schemas/Sought"}, {$ref: "#/components/schemas/Budget"}]
    Material:
      type: object
      required: [seq]
      properties:
        seq: {type: integer}
        run: {$ref: "#/components/schemas/EntryID"}
        started: {type: string, format: date-time, description: "When the run did, which gives a prompt today's date."}
        searched: {type: string, description: "The words that were searched for, if the request gave none."}
        document:
          type: object
          description: The document of an item that is too long to have it as its text.
          properties:
            source: {type: string}
            count: {type: integer, description: Of its passages.}
            passages: {$ref: "#/components/schemas/Entries", description: In order.}
        partly_read: {type: integer, description: How many of the gathered entries have that tag.}
        playbooks: {$ref: "#/components/schemas/Entries"}
        pinned: {$ref: "#/components/schemas/Entries"}
        inputs: {$ref: "#/components/schemas/Entries"}
        history: {$ref: "#/components/schemas/Entries"}
        hits: {type: array, items: {$ref: "#/components/schemas/Hit"}}
        journal: {$ref: "#/components/schemas/Entries"}
        retried: {$ref: "#/components/schemas/EntryID", description: "Set once a person has retried the task. Notes with lower ids are from before the last time."}
    Outcome:
      description: With none of `cannot`, `error`, `release` and `approval` it is a success, even with no entries.
      allOf: [{$ref: "#/components/schemas/Held"}]
      properties:
        entries: {type: array, description: "The coordinator sets kind, board, parent, scope and author.", items: {$ref: "#/components/schemas/Write"}}
        cannot: {type: string, description: Escalates.}
        error: {type: string, description: Fails the attempt.}
        final: {type: boolean, description: "With `error`: do not try again."}
        release: {type: boolean, description: Hands the task back without using an attempt.}
        approval:
          description: The task waits for a person's decision, which comes back in the next lease's `journal`. If the same call is pending in the scope, it is refused at once, and the decision has `pending`.
          type: object
          required: [key, tool]
          properties:
            key: {type: string, description: Names the call among those of its task.}
            tool: {type: string}
            arguments: {description: Any JSON.}
            deadline: {$ref: "#/components/schemas/Duration", description: "How long a person has, after which the call is refused."}
            resume: {description: Whatever the next attempt needs to carry on.}
            may_have_run: {type: string, description: "Why the call may have taken effect already. A person may then give its outcome, which comes back as a `tool_result` whose first tag is `key`."}

    Change:
      description: At most one of `entry`, `task` and `call` is set. With none, the change is to the run.
      type: object
      required: [seq, board, state]
      properties:
        seq: {type: integer}
        board: {type: string}
        run: {$ref: "#/components/schemas/EntryID"}
        entry: {$ref: "#/components/schemas/EntryID"}
        kind: {type: string}
        task: {$ref: "#/components/schemas/TaskID"}
        call: {$ref: "#/components/schemas/CallID"}
        result: {$ref: "#/components/schemas/EntryID", description: "Of the run, in a change to it."}
        state: {type: string, description: "The new one. For an entry: written, moved, replaced or retracted."}
        replaces: {type: boolean, description: "The run is a rerun that is now done or partial, so it replaces the earlier runs of its goal."}
        from:
          type: object
          description: Where the entry was in its file before it moved.
          properties: {line: {type: integer}, end_line: {type: integer}, order: {type: integer}}
        record:
          anyOf:
            - $ref: "#/components/schemas/Entry"
            - $ref: "#/components/schemas/Task"
            - $ref: "#/components/schemas/Call"
            - $ref: "#/components/schemas/Run"
    Text:
      description: A piece of a reply that is not yet validated. One is missing if `offset` is not the last `end`.
      type: object
      required: [board, run, task, call, role, offset, end, text]
      properties:
        board: {type: string}
        run: {$ref: "#/components/schemas/EntryID"}
        task: {$ref: "#/components/schemas/TaskID"}
        call: {$ref: "#/components/schemas/CallID"}
        role: {type: string}
        offset: {type: integer, description: Bytes of the reply before this piece.}
        end: {type: integer, description: Bytes of the reply with it.}
        text: {type: string}

    BoardPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Board"}}
    EntryPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        next: {$ref: "#/components/schemas/Next"}
    HitPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Hit"}}
        next: {$ref: "#/components/schemas/Next"}
    RunPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {$ref: "#/components/schemas/Next"}
    StalePage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Stale"}}
        next: {$ref: "#/components/schemas/Next"}
    FileChangesPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/FileChanges"}}
        next: {$ref: "#/components/schemas/Next"}
    TaskPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Task"}}
        next: {$ref: "#/components/schemas/Next"}
    CallPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Call"}}
        next: {$ref: "#/components/schemas/Next"}
    AgentPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Agent"}}
    QueuePage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Queue"}}
    AskPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Ask"}}
