name: shop
result: answer
tools:
  price:
    engine: external
    input: {type: object, properties: {sku: {type: string}}, required: [sku], additionalProperties: false}
    use_when: the goal names a product's SKU
    never_when: the SKU would be a guess
    repeatable: true
roles:
  clerk:
    when: {kind: goal}
    tools: [price]
    task: Answer the customer.
    writes: {kind: answer}
