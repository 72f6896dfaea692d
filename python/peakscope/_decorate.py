"""Wraps functions of every kind in a scope."""

import copy
import functools
import inspect
import weakref
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from . import _native

F = TypeVar("F", bound=Callable[..., Any])
Context = AbstractContextManager[object]

# For the line collector, which may start before or after a function is decorated.
decorated: "weakref.WeakSet[Callable[..., Any]]" = weakref.WeakSet()
observers: list[Callable[[Callable[..., Any]], None]] = []


def plain(function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context:
            return function(*args, **kwargs)

    return wrapper


def _coroutine(function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with copy.copy(context):  # Calls overlap on one thread, so each needs its own.
            return await function(*args, **kwargs)

    return wrapper


# Each resumption of a generator is a span of its own. One over its whole life would take in its consumer's work.
def _generator(function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        resume = inner.__next__
        while True:
            try:
                with context:
                    # In a list, so that this frame does not keep a batch alive while the next is made.
                    item = [resume()]
            except StopIteration as stop:
                return stop.value
            try:
                resume = functools.partial(inner.send, (yield item.pop()))
            except BaseException as error:
                resume = functools.partial(inner.throw, error)

    return wrapper


def _async_generator(function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        resume = inner.__anext__
        while True:
            try:
                with copy.copy(context):
                    item = [await resume()]
            except StopAsyncIteration:
                return
            try:
                resume = functools.partial(inner.asend, (yield item.pop()))
            except BaseException as error:
                resume = functools.partial(inner.athrow, error)

    return wrapper


def within(context: Context, function: F) -> F:
    """`context` must be safe to enter from any thread, and again from within."""
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(within(context, function.__func__)))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"a scope takes a name or a function, not {function!r}")
    if inspect.isfunction(original := inspect.unwrap(function)):
        decorated.add(original)
        for observe in observers:
            observe(original)
    kinds = [
        (inspect.isasyncgenfunction, _async_generator),
        (inspect.iscoroutinefunction, _coroutine),
        (inspect.isgeneratorfunction, _generator),
    ]
    wrap = next((wrap for is_kind, wrap in kinds if is_kind(function)), plain)
    return cast(F, functools.wraps(function)(wrap(function, context)))


def runs_after_its_call(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)


def name_of(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def by_own_name(function: Any, category: str, nvtx: bool) -> Any:
    """What `scope` does with anything but a name."""
    if function is None:
        return functools.partial(by_own_name, category=category, nvtx=nvtx)
    return _native.scope(name_of(function), category=category, nvtx=nvtx)(function)
