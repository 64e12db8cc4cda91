"""Objects that own threads, in a process that may fork, as gunicorn and multiprocessing do.

A forked child has its parent's objects and none of their threads. Using such an object there would
wait for those threads for ever, and so would freeing it.
"""

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_everyone: "weakref.WeakSet[PerProcess[Any]]" = weakref.WeakSet()


class PerProcess(Generic[Value]):
    """A value that is made at its first use, and made again in each forked child that uses it."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        self._value: Value | None = None
        _everyone.add(self)

    def get(self) -> Value:
        if self._value is None:
            self._value = self._make()
        return self._value

    def abandon(self) -> None:
        never_free(self._value)
        self._value = None


def never_free(value: object) -> None:
    """Keep an object for good. A list would not do, since Python empties it as it exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def at_fork(**hooks: Callable[[], None]) -> None:
    """As `os.register_at_fork`, which Windows lacks."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def _abandon_all() -> None:
    for value in _everyone:
        value.abandon()


at_fork(after_in_child=_abandon_all)
