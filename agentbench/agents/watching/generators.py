"""Passes a tool's generator on, so that each of its steps is seen as a part of the call."""

from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any

Step = Callable[[], AbstractContextManager[None]]


def followed(
    generator: Generator[Any, Any, Any], step: Step, on_end: Callable[[], None]
) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = generator.send
    value = None
    while True:
        with step():
            try:
                item = resume(value)
            except StopIteration as end:
                on_end()
                return end.value
        try:
            resume, value = generator.send, (yield item)
        except GeneratorExit:
            with step():
                generator.close()
            raise
        except BaseException as error:
            resume, value = generator.throw, error


async def followed_async(
    generator: AsyncGenerator[Any, Any], step: Step, on_end: Callable[[], None]
) -> AsyncGenerator[Any, Any]:
    resume: Callable[[Any], Any] = generator.asend
    value = None
    while True:
        with step():
            try:
                item = await resume(value)
            except StopAsyncIteration:
                on_end()
                return
        try:
            resume, value = generator.asend, (yield item)
        except GeneratorExit:
            with step():
                await generator.aclose()
            raise
        except BaseException as error:
            resume, value = generator.athrow, error
