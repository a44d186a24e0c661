"""The one Node.js process that plans and judges, shared by every thread. src/python/channel.ts has the protocol."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from queue import SimpleQueue
from typing import Any

from troth._node import node_command, node_environment
from troth.errors import TrothError, WorkerError

Handlers = Mapping[str, Callable[..., Any]]

_STOP_SECONDS = 6


class _Call:
    """A call in flight. Its own thread answers the worker's questions, since connections belong to one thread."""

    def __init__(self, handlers: Handlers, interrupt: Callable[[], None] | None) -> None:
        self.inbox: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._handlers = handlers
        self._interrupt = interrupt
        self._running: int | None = None
        self._cancelled: set[int] = set()

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        number = self._running = question["ask"]
        try:
            if number in self._cancelled:
                return {"answer": number, "error": "The statement was cancelled"}
            return {"answer": number, "result": self._handlers[question["method"]](**question["params"])}
        except Exception as error:
            return {"answer": number, "error": str(error) or type(error).__name__}
        finally:
            self._running = None

    def cancel(self, number: int | None = None) -> None:
        """Runs on the reader's thread. With no number, it stops whichever statement is running."""
        if number is not None:
            self._cancelled.add(number)
        if self._interrupt and self._running is not None and number in (None, self._running):
            with contextlib.suppress(Exception):
                self._interrupt()


class _Worker:
    def __init__(self) -> None:
        # In a group of its own, Ctrl-C stops the call that it interrupts and not the worker.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        self._environment = node_environment()
        try:
            # Unbuffered, since a forked child would inherit a buffer's content and its lock.
            self.process: subprocess.Popen[bytes] = subprocess.Popen(
                node_command("python-worker"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=self._environment,
                **apart,
            )
        except OSError as error:
            raise WorkerError(f"Troth's worker could not start: {error}") from error
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._calls: dict[int, _Call] = {}
        self._numbers = itertools.count()
        self._sending = threading.RLock()
        self._has_ended = False
        threading.Thread(target=self._read, name="troth-worker", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return not self._has_ended and not self._input.closed and self.process.poll() is None

    def call(self, method: str, params: Mapping[str, Any], call: _Call) -> Any:
        number = next(self._numbers)
        self._calls[number] = call
        try:
            with self._sending:
                environment = node_environment()
                changed = {"env": environment} if environment != self._environment else {}
                self._send({"id": number, "method": method, "params": params, "cwd": os.getcwd(), **changed})
                self._environment = environment
            if self._has_ended:
                call.inbox.put(None)
            while (message := call.inbox.get()) is not None and "ask" in message:
                self._send(call.answer(message))
        except BaseException:
            self._send({"id": number, "abort": True})
            raise
        finally:
            del self._calls[number]
        if message is None:
            raise WorkerError(f"Troth's worker ended during the call, with code {self.process.returncode}")
        if "error" in message:
            raise TrothError(message["error"]["message"], message["error"]["code"])
        return message["result"]

    def stop(self) -> None:
        """The worker cancels its queries and ends when its input does."""
        self._input.close()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def disown(self) -> None:
        """In a forked child. Its copies of the pipes would keep the parent's worker alive."""
        self._input.close()
        self._output.close()
        self.process.returncode = 0

    def _send(self, message: Mapping[str, Any]) -> None:
        # The first newline ends a message that Ctrl-C cut short.
        unsent = memoryview(f"\n{json.dumps(message)}\n".encode())
        # If the worker is gone, the reader tells every call.
        with self._sending, contextlib.suppress(OSError, ValueError):
            while unsent:
                unsent = unsent[self._input.write(unsent) :]

    def _lines(self) -> Iterator[bytes]:
        pieces: list[bytes] = []
        while chunk := self._output.read(1 << 16):
            *whole, rest = chunk.split(b"\n")
            for end in whole:
                yield b"".join([*pieces, end])
                pieces.clear()
            pieces.append(rest)

    def _read(self) -> None:
        try:
            for line in self._lines():
                # Anything else was printed by a library.
                if not line.startswith(b'{"id":'):
                    continue
                message = json.loads(line)
                if (call := self._calls.get(message["id"])) is None:
                    continue
                if "cancel" in message:
                    call.cancel(message["cancel"])
                else:
                    call.inbox.put(message)
        finally:
            self.stop()
            self._output.close()
            self._has_ended = True
            for call in list(self._calls.values()):
                call.inbox.put(None)
                call.cancel()


_lock = threading.RLock()
_current: _Worker | None = None


def _running_worker() -> _Worker:
    global _current
    with _lock:
        if _current is None or not _current.is_alive:
            _current = _Worker()
        return _current


def call(
    method: str,
    params: Mapping[str, Any],
    handlers: Handlers | None = None,
    interrupt: Callable[[], None] | None = None,
) -> Any:
    """Calls the worker, and meanwhile runs the `handlers` that it asks for. `interrupt` stops one from elsewhere."""
    given = {name: value for name, value in params.items() if value is not None}
    return _running_worker().call(method, given, _Call(handlers or {}, interrupt))


def shutdown() -> None:
    """Ends the worker and cancels its queries. Calls in flight raise `WorkerError`, and the next starts a new one."""
    if _current is not None:
        _current.stop()


def _forget_in_child() -> None:
    global _current, _lock
    if _current is not None:
        _current.disown()
    _current, _lock = None, threading.RLock()


atexit.register(shutdown)
if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_forget_in_child
    )
