"""The threads, event loop and signals of a worker's process."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CLEANUP_TIMEOUT = 2  # seconds for cancelled coroutines to run their `finally`


def spawn(target: Callable[..., object], *args: object) -> threading.Thread:
    """Starts a thread that does not keep the process alive: a function may never return."""
    thread = threading.Thread(target=target, args=args, daemon=True)
    thread.start()
    return thread


@contextmanager
def background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """One loop for every async function, so that they can share clients and locks."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        loop.run_forever()
        if cancelled := asyncio.all_tasks(loop):
            for task in cancelled:
                if not task.cancelling():
                    task.cancel()
            loop.run_until_complete(asyncio.wait(cancelled, timeout=CLEANUP_TIMEOUT))
        loop.close()

    thread = spawn(serve)
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join(CLEANUP_TIMEOUT)


@contextmanager
def on_signals(handler: Callable[[], None]) -> Iterator[None]:
    """Handles SIGINT and SIGTERM within the block. Does nothing off the main thread, where Python forbids it."""
    wanted = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: handler()) for number in wanted}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
