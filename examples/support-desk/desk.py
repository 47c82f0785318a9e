"""The back end of a shop's support desk. README.md shows a day at it."""

import argparse
import inspect
import json
import os
import sys
import uuid
from datetime import timedelta
from pathlib import Path

import chilpan
import openai

BOARD = "desk"
URL = os.environ.get("CHILPAN_URL", "http://127.0.0.1:7420")
TOKENS = Path("tokens.json")


def token(name: str) -> str:
    if not TOKENS.exists():
        sys.exit("desk: run setup first")
    return str(json.loads(TOKENS.read_text())[name])


def client(name: str) -> chilpan.Client:
    return chilpan.Client(URL, token=token(name))


def show(text: str) -> None:
    """Prints what a customer or a model wrote, which must not control the terminal."""
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text))


def setup() -> None:
    """Attach the team, post the policy, and give each part of the app a token that can do only its job."""
    owner = chilpan.Client(dir=".chilpan")
    owner.attach(BOARD, "team.yaml", require_scope=True)
    owner.post(BOARD, "passage", Path("policy.md").read_text(), key="policy", source="policy.md", pinned=True)
    for old in owner.tokens():
        if old.name in ("shop", "staff", "privacy"):
            owner.revoke_token(old.name)
    tokens = {
        "shop": owner.create_token("shop", ["post", "read"], board=BOARD),
        "staff": owner.create_token("staff", ["read", "reply"], board=BOARD, expires=timedelta(days=30)),
        "privacy": owner.create_token("privacy", ["admin"], board=BOARD),
    }
    TOKENS.touch(mode=0o600)
    TOKENS.write_text(json.dumps(tokens))


def say(customer: str, text: str) -> None:
    """Send a customer's message, and print the reply."""
    reply = openai.OpenAI(base_url=f"{URL}/v1", api_key=token("shop")).chat.completions.create(
        model=BOARD,
        user=customer,
        messages=[{"role": "user", "content": text}],
        extra_headers={"Idempotency-Key": uuid.uuid4().hex},  # in a real shop, the message's own id
    )
    show(reply.choices[0].message.content or "")
    for source in (reply.model_extra or {})["chilpan"].get("sources", []):
        show(f"  [{source['cited']}] {source.get('source', source['kind'])}")


def transcript(customer: str) -> None:
    """Print a conversation, with the answers that came later: after an approval, from a person, or as a nudge."""
    for entry in client("shop").entries(BOARD, kinds=["goal", "answer"], scope=customer):
        show(f"{customer if entry.kind == 'goal' else entry.author}: {entry.text}")


def inbox() -> None:
    """List what waits for the staff."""
    for ask in client("staff").inbox():
        what = f"{ask.tool} {json.dumps(ask.arguments)}" if ask.tool else ask.text
        show(f"{ask.id}.{ask.token} {ask.reason} for {ask.entry.scope or 'the desk'}: {what}")
        if ask.may_have_run:
            show(f"  it may have run already, since {ask.may_have_run}; find out, and give the outcome")
        if ask.ran_before_unconfirmed:
            show("  another turn started this same call, and the tool never confirmed it")
        elif ask.ran_before:
            show("  another turn has made this same call")
        for message in ask.later:
            show(f"  said since: {message.text}")


def reply(item: str, text: str = "", *, approve: bool | None = None, as_result: bool = False) -> None:
    task, _, asked = item.partition(".")  # so that a late yes cannot approve the task's next call
    if not asked.isdigit():
        sys.exit("desk: name the item as inbox does, such as t2.1")
    client("staff").reply(task, text, approve=approve, as_result=as_result, token=int(asked))


def approve(item: str) -> None:
    """Let a refund be paid."""
    reply(item, approve=True)


def refuse(item: str, text: str) -> None:
    """Refuse a refund, with the reason."""
    reply(item, text, approve=False)


def answer(item: str, text: str) -> None:
    """Answer in the model's place. That also lets the customer's later messages go."""
    reply(item, text, as_result=True)


def outcome(item: str, text: str) -> None:
    """Say what came of a refund that was interrupted."""
    reply(item, text)


def status() -> None:
    """Print today's spend, and the timers."""
    staff = client("staff")
    for row in staff.spending():
        tokens = row.spent.prompt_tokens + row.spent.completion_tokens
        show(f"{row.scope or 'the desk'} has spent {tokens} of {row.cap.tokens} tokens")
    for timer in staff.timers():
        show(f"{timer.name} for {timer.scope or 'the desk'} is due at {timer.due:%Y-%m-%d %H:%M} UTC")


def forget(customer: str) -> None:
    """Erase a customer from every file of the board."""
    erased = client("privacy").erase(board=BOARD, scope=customer, yes=True)
    print(f"erased {len(erased.entries)} entries in {len(erased.runs)} runs")
    for left in erased.derived + erased.backups:
        show(f"  not reached: {left}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for function in (setup, say, transcript, inbox, approve, refuse, answer, outcome, status, forget):
        command = commands.add_parser(function.__name__, help=function.__doc__)
        command.set_defaults(function=function)
        for name in inspect.signature(function).parameters:
            command.add_argument(name)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("function")(**arguments)
    except (chilpan.Error, openai.APIError) as error:
        sys.exit(f"desk: {error.message}")


if __name__ == "__main__":
    main()
