"""Carrying a case's context into the threads that work for it."""

from contextvars import Context, copy_context
from types import ModuleType
from typing import Any

from agentbench.channels.channel import current
from agentbench.intercept.patching import Function, wrap
from agentbench.intercept.scope import own


def install_thread(threading: ModuleType) -> None:
    wrap(threading.Thread, "start", _start)


def install_executor(thread: ModuleType) -> None:
    wrap(thread.ThreadPoolExecutor, "__init__", _new_executor)
    wrap(thread.ThreadPoolExecutor, "submit", _submit)
    wrap(thread._base.Future, "add_done_callback", _add_done_callback)


def install_pool(pool: ModuleType) -> None:
    wrap(pool.ThreadPool, "__init__", _new_pool)
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        wrap(pool.ThreadPool, name, _pool_job)


def _has_owner() -> bool:
    return current.get() is not None or own.get()


def _carried(function: Function | None) -> Any:
    """The function, made to run in a copy of this context wherever it is called."""
    if not callable(function) or not _has_owner():
        return function
    context = copy_context()
    return lambda *args, **kwargs: context.copy().run(function, *args, **kwargs)


def _ownerless(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Call something that starts a pool's workers, which must not keep this case's context."""
    return Context().run(function, *args, **kwargs) if _has_owner() else function(*args, **kwargs)


def _start(start: Function, thread: Any) -> None:
    if _has_owner() and thread.ident is None:
        run = _carried(thread.run)

        def run_once() -> None:
            del thread.run  # or the thread and its case would hold each other
            run()

        thread.run = run_once
    start(thread)


def _new_executor(
    init: Function,
    executor: Any,
    max_workers: int | None = None,
    thread_name_prefix: str = "",
    initializer: Function | None = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    init(executor, max_workers, thread_name_prefix, _carried(initializer), *args, **kwargs)


def _submit(submit: Function, executor: Any, job: Function, /, *args: Any, **kwargs: Any) -> Any:
    return _ownerless(submit, executor, _carried(job), *args, **kwargs)


def _add_done_callback(add: Function, future: Any, fn: Function) -> None:
    add(future, _carried(fn))


def _new_pool(
    init: Function,
    pool: Any,
    processes: int | None = None,
    initializer: Function | None = None,
    initargs: Any = (),
) -> None:
    _ownerless(init, pool, processes, _carried(initializer), initargs)


def _pool_job(method: Function, pool: Any, func: Function, *args: Any, **kwargs: Any) -> Any:
    # The first argument is the job's input; the only functions after it are callbacks.
    rest = [*args[:1], *map(_carried, args[1:])]
    callbacks = {name: _carried(kwargs[name]) for name in kwargs.keys() & {"callback", "error_callback"}}
    return method(pool, _carried(func), *rest, **kwargs | callbacks)
