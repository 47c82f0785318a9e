name: desk
result: answer
model: {name: scripted, base_url: "${MODEL_URL}"}
roles:
  assistant:
    when: {kind: goal}
    task: Reply to the ENTRY.
    writes: {kind: answer}
