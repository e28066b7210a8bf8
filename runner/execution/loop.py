"""Runs a sweep's event loop to its end, from a terminal or from inside a notebook's own loop."""

from __future__ import annotations

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from runner.errors import IncompleteError

T = TypeVar("T")


def run_to_end(work: Coroutine[Any, Any, T], interrupt: Callable[[int], bool]) -> T:
    """Ctrl-C and SIGTERM go to `interrupt`, on the loop. If that says no one is listening, the work is cancelled."""
    with ThreadPoolExecutor(1) as thread, asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)

        received: list[int] = []

        def signalled(number: int, _: object) -> None:
            received.append(number)
            loop.call_soon_threadsafe(lambda: interrupt(number) or task.cancel())

        main = threading.current_thread() is threading.main_thread()
        before = {each: signal.signal(each, signalled) for each in (signal.SIGINT, signal.SIGTERM) if main}
        try:
            # In a thread of its own, since a notebook's loop is already running in this one.
            done = thread.submit(loop.run_until_complete, task)
            while not done.done():
                wait([done], timeout=0.2)  # a signal that lands on another thread does not end a wait
            return done.result()
        except asyncio.CancelledError:
            if received[:1] == [signal.SIGTERM]:
                raise IncompleteError("Terminated. Finished work is stored; the same command continues.") from None
            raise KeyboardInterrupt from None
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)
            thread.submit(runner.close).result()
