from contextlib import suppress

from shop import REFUSAL, look_up, pay

from agentbench import kernel_function


class Plugin:
    @kernel_function
    def pay(self, n: int, mode: str) -> str:
        return pay(n, mode)

    @kernel_function
    def look(self, n: int, mode: str) -> str:
        return look_up(n, mode)


async def guard(context, next):
    context.result = REFUSAL
    with suppress(ValueError):
        if context.arguments["mode"] != "block":
            await next(context)
