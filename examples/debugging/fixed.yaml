# The team that docs/guides/debugging.md debugs.
name: shop
model:
  name: stand-in
  base_url: ${STAND_IN_URL:-http://127.0.0.1:8089/v1}
  api_key_env: ""
  stream: false
  price: {input: 0.4, output: 1.6}
reads: [handbook]
result: answer
roles:
  researcher:
    when: {kind: goal}
    task: Find the rule that applies.
    sees: {kinds: [passage]}
    budget: 1000
    writes: {kind: finding, cite: true}
  writer:
    when: {kind: goal, gather: [finding]}
    task: Answer the customer from the findings.
    sees: {kinds: []}
    writes: {kind: answer, cite: true}
  auditor:
    when: {kind: answer, where: 'text contains "refund"'}
    task: Say whether the handbook allows what the answer promises.
    writes: {kind: audit}
