"""Drives the chat API with OpenAI's SDK for Python, and then runs test_sdk.cjs against the same server.

It needs `coordinator`, `agent` and `node` on the PATH, and the JavaScript SDK in NODE_PATH.
"""

import json
import os
import re
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openai

HERE = Path(__file__).parent
TOKEN = "chosen"
SECRET = "sk-of-the-provider"
FACT = "A refund takes five days."


class Model(BaseHTTPRequestHandler):
    """Cites the fact if it is shown it. The newest message can make it fail, or hold its reply until a GET."""

    released = threading.Semaphore(0)

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        message = prompt.rpartition("ENTRY: ")[2]
        if "Fail" in message:
            return self.send(401, {"error": {"message": f"bad key {SECRET}"}})
        if "Hold" in message:
            self.released.acquire(timeout=60)
        source = re.search(rf"SOURCE: (\[e\d+\]).*{FACT}", prompt)
        text = f"Five days {source[1]}." if source else "It is Biscuit." if "Biscuit" in prompt else "Noted."
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        self.send(200, {"choices": [choice], "usage": {"prompt_tokens": len(prompt) // 3, "completion_tokens": 5}})

    def do_GET(self):
        self.released.release()
        self.send(200, {})

    def send(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def said(text):
    return [{"role": "user", "content": text}]


class SDKTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        model = cls.enterClassContext(ThreadingHTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=model.serve_forever).start()
        cls.addClassCleanup(model.shutdown)
        cls.dir = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.env = {  # no key or address that leads off this machine
            "PATH": os.environ["PATH"],
            "CHILPAN_TOKEN": TOKEN,
            "MODEL_URL": f"http://127.0.0.1:{model.server_port}/v1",
        }
        server = cls.start("coordinator", "serve", "--http", ":0", "--json")
        cls.url = json.loads(server.stdout.readline())["url"] + "/v1"
        Path(cls.dir, "refunds.md").write_text(FACT)
        cls.command("import", "--board", "desk", "refunds.md")
        cls.command("attach", "--board", "desk", "--team", HERE / "team.yaml")
        cls.start("agent", "--team", HERE / "team.yaml")
        cls.client = cls.enterClassContext(cls.connect())

    @classmethod
    def start(cls, *command):
        process = subprocess.Popen([*command, "--log", "error"], cwd=cls.dir, env=cls.env, stdout=subprocess.PIPE)
        cls.enterClassContext(process)
        cls.addClassCleanup(process.terminate)
        return process

    @classmethod
    def command(cls, *arguments):
        return subprocess.check_output(["coordinator", *arguments, "--json"], cwd=cls.dir, env=cls.env, text=True)

    @classmethod
    def connect(cls, key=TOKEN, **options):
        http = openai.DefaultHttpxClient(trust_env=False, **options)
        return openai.OpenAI(base_url=cls.url, api_key=key, http_client=http)

    def ask(self, text, **more):
        return self.client.chat.completions.create(**{"model": "desk", "messages": said(text), **more})

    def assert_one_run(self, scope):
        self.assertEqual(len(re.findall(rf'"scope": ?"{scope}"', self.command("runs", "--board", "desk"))), 1)

    def test_models(self):
        self.assertEqual([model.id for model in self.client.models.list()], ["desk"])

    def test_reply_has_usage_and_sources(self):
        reply = self.ask("How long does a refund take?", user="ann", temperature=0.2)
        openai.types.chat.ChatCompletion.model_validate(reply.to_dict())
        [source] = reply.chilpan["sources"]
        self.assertEqual(reply.choices[0].message.content, f"Five days [{source['cited']}].")
        self.assertEqual(source["place"], "refunds.md:1")
        self.assertEqual(reply.usage.total_tokens, reply.usage.prompt_tokens + 5)

    def test_history(self):
        self.ask("My parrot: Biscuit.", user="bo")
        messages = [*said("My parrot: Biscuit."), {"role": "assistant", "content": "Noted."}, *said("Its name?")]
        replies = [
            self.ask("Its name?", user="bo"),
            self.ask("", messages=messages),
            self.ask("Its name?", user="cy"),
            self.ask("Its name?"),
        ]
        self.assertEqual([r.choices[0].message.content for r in replies], ["It is Biscuit."] * 2 + ["Noted."] * 2)

    def test_stream(self):
        request = {"model": "desk", "messages": said("A refund takes?"), "stream_options": {"include_usage": True}}
        for chunk in self.client.chat.completions.create(**request, stream=True):
            openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
        self.assertEqual(chunk.usage.completion_tokens, 5)
        with self.client.chat.completions.stream(**request) as stream:
            self.assertRegex(stream.get_final_completion().choices[0].message.content, r"^Five days \[e\d+\]\.$")

    def test_errors(self):
        with self.assertRaises(openai.NotFoundError):
            self.ask("Hello.", model="nowhere")
        with self.assertRaises(openai.BadRequestError) as refused:
            self.ask("Hello.", n=2)
        self.assertEqual(refused.exception.param, "n")
        with self.assertRaises(openai.AuthenticationError), self.connect("wrong") as stranger:
            stranger.models.list()
        with self.assertRaises(openai.APIError) as broken:
            list(self.ask("Fail.", stream=True))
        self.assertEqual(broken.exception.code, "failed")

    def test_a_failure_is_not_retried(self):
        with self.assertRaises(openai.InternalServerError) as failed:
            self.ask("Fail.", user="di")
        self.assertEqual(failed.exception.request.headers["x-stainless-retry-count"], "0")
        self.assertNotIn(SECRET, failed.exception.response.text)

    def test_a_retry_after_a_timeout_posts_nothing(self):
        def release_on_retry(request):
            if request.headers["x-stainless-retry-count"] == "1":
                Model.released.release()

        with self.connect(event_hooks={"request": [release_on_retry]}) as client:
            hasty = client.with_options(timeout=1, max_retries=8)
            reply = hasty.chat.completions.create(model="desk", user="ed", messages=said("Hold."))
        self.assertEqual(reply.choices[0].message.content, "Noted.")
        self.assert_one_run("ed")

    def test_idempotency_key(self):
        key = {"Idempotency-Key": "order-7"}
        self.assertEqual(self.ask("Hello.", extra_headers=key), self.ask("Hello.", extra_headers=key))
        with self.assertRaises(openai.UnprocessableEntityError):
            self.ask("Goodbye.", extra_headers=key)

    def test_javascript(self):
        env = {**self.env, "NODE_PATH": os.environ["NODE_PATH"], "CHAT_URL": self.url}
        subprocess.run(["node", "--test-reporter=spec", HERE / "test_sdk.cjs"], env=env, check=True)
        self.assert_one_run("js-hasty")


if __name__ == "__main__":
    unittest.main()
