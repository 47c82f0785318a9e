// Drives the chat API with OpenAI's SDK for JavaScript. test_sdk.py starts the server and runs this.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const OpenAI = require("openai");

const { CHAT_URL, CHILPAN_TOKEN, MODEL_URL } = process.env;
assert.ok(CHAT_URL, "run test_sdk.py instead"); // the SDK's default is OpenAI's own address

const connect = (options) => new OpenAI({ baseURL: CHAT_URL, apiKey: CHILPAN_TOKEN, ...options });
const client = connect();
const request = (content, more) => ({ model: "desk", messages: [{ role: "user", content }], ...more });

test("models", async () => {
  assert.deepEqual((await client.models.list()).data.map((model) => model.id), ["desk"]);
});

test("a reply has usage and sources, whole or streamed", async () => {
  const asked = request("How long does a refund take?");
  const whole = await client.chat.completions.create(asked);
  const streamed = await client.chat.completions.stream({ ...asked, stream_options: { include_usage: true } }).finalChatCompletion();
  for (const reply of [whole, streamed]) {
    const [source] = reply.chilpan.sources;
    assert.equal(reply.choices[0].message.content, `Five days [${source.cited}].`);
    assert.equal(source.place, "refunds.md:1");
    assert.equal(reply.usage.completion_tokens, 5);
  }
});

test("an error in a stream is raised", async () => {
  const stream = await client.chat.completions.create(request("Fail.", { stream: true }));
  await assert.rejects(async () => {
    for await (const chunk of stream) assert.equal(chunk.choices[0].delta.content, "");
  }, { code: "failed", message: /could not answer/ });
});

test("a failure is not retried", async () => {
  let tries = 0;
  const counting = connect({ fetch: (...args) => (tries++, fetch(...args)) });
  await assert.rejects(counting.chat.completions.create(request("Fail.")), OpenAI.InternalServerError);
  assert.equal(tries, 1);
});

test("a retry after a timeout posts nothing", async () => {
  let tries = 0;
  const releaseOnRetry = async (...args) => {
    if (++tries === 2) await fetch(MODEL_URL);
    return fetch(...args);
  };
  const hasty = connect({ timeout: 1000, maxRetries: 8, fetch: releaseOnRetry });
  const reply = await hasty.chat.completions.create(request("Hold.", { user: "js-hasty" }));
  assert.equal(reply.choices[0].message.content, "Noted.");
});

test("an Idempotency-Key gives the same reply", async () => {
  const send = (text) => client.chat.completions.create(request(text), { headers: { "Idempotency-Key": "js-7" } });
  assert.deepEqual(...(await Promise.all([send("Hello."), send("Hello.")])));
  await assert.rejects(send("Goodbye."), OpenAI.UnprocessableEntityError);
});
