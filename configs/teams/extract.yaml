name: extract
description: Takes the same fields from each of many documents, one at a time, and writes one report. Run it with --each.
result: report

model:
  timeout: ${CHILPAN_TIMEOUT:-5m}

roles:
  # Each item is in a scope of its own, so this role never sees another document.
  # It reads the whole of its own: as it is if that fits the budget, or else in pieces.
  extractor:
    when: {kind: item}
    is: a careful clerk who reads one document
    constraints:
      - Use only the ENTRY and the sources shown.
      - Set a field to null if the document does not give it. Never guess.
    task: >-
      As text, give the name of the ENTRY's file, and then what this document says to the goal, in at most two sentences.
      As data, give its title, its date, the parties to it, and the total amount, fee or price with its currency.
    sees: {kinds: [passage], history: false}
    budget: 8000
    writes:
      kind: row
      cite: true
      schema:                       # put your own fields here; export makes a column of each
        type: object
        properties:
          title: {type: [string, "null"]}
          date: {type: [string, "null"], description: as YYYY-MM-DD}
          parties: {type: array, items: {type: string}}
          amount: {type: [number, "null"]}
          currency: {type: [string, "null"]}
        required: [title, date, parties, amount, currency]
        additionalProperties: false

  # It waits for every item, and reads the rows alone. It counts and sums them with SQL,
  # however many there are. On a server without tools, rows that do not fit its budget
  # are summarised in stages, and the report says that its figures were not computed.
  reporter:
    when: {kind: goal, gather: row}
    is: an analyst who has one row for each document
    constraints:
      - Use only the sources shown.
      - Take every count and total from a query, and cite its result. Never add amounts in different currencies.
    rules:
      - {if: a notice says that a file or a task failed, then: say what is missing from the report}
    task: Answer the goal across all the documents, and name those that stand out.
    tools: [query]
    sees: {kinds: [], history: false}
    budget: 16000
    writes: {kind: report}
