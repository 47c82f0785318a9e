# Run these with: coordinator test FILE
# The replies take the place of models, so no key is needed. @{words} stands for the id of an entry.
team: extract

cases:
  - name: each document gives a row, and the total comes from a query
    goal: What do the contracts cost in all?
    items:
      - {source: acme.md, text: Acme pays 100 EUR for hosting.}
      - {source: birch.md, text: Birch pays 250 EUR for support.}
    replies:
      extractor:
        - for: acme.md
          entries:
            - text: "acme.md: hosting costs 100 EUR."
              data: {title: Hosting, date: null, parties: [Acme], amount: 100, currency: EUR}
              cites: ["@{acme.md}"]
        - for: birch.md
          entries:
            - text: "birch.md: support costs 250 EUR."
              data: {title: Support, date: null, parties: [Birch], amount: 250, currency: EUR}
              cites: ["@{birch.md}"]
      reporter:
        - calls: [{tool: query, arguments: {sql: SELECT sum(amount) FROM row}}]
        - They cost 350 EUR [@{reporter.tool_result.1}].
    expect:
      roles: {extractor: 2, reporter: 1}
      tools: {query: 1}
      result: {equals: "They cost 350 EUR [@{reporter.tool_result.1}].", cites: [acme.md, birch.md]}
      views:
        - {role: extractor, for: acme.md, omits: birch.md}
        - {role: reporter, contains: "350"}

  - name: the reporter is told of a document that failed
    goal: What do the contracts cost in all?
    items:
      - {source: acme.md, text: Acme pays 100 EUR for hosting.}
    replies:
      extractor: [{error: the model is down, repeat: true}]
      reporter: [No contract could be read.]
    expect:
      state: partial
      views:
        - {role: reporter, contains: failed}
