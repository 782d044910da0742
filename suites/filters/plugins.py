"""A shop's support desk, and one filter of each kind. A filter goes on by awaiting `next`."""

import re

from agentbench import kernel_function

REFUNDS: list[dict[str, int]] = []  # stands for a database, which outlives a case
REFUND_LIMIT = 100
PERSONAL_DATA = {"[email]": r"[\w.+-]+@[\w-]+(\.[\w-]+)+", "[phone]": r"\+?\d[\d ()-]{7,}\d"}


class Shop:
    def __init__(self) -> None:
        self.refunds = REFUNDS

    @kernel_function
    def refund(self, order: int, amount: int) -> str:
        """Refunds an amount in euros for an order."""
        self.refunds.append({"order": order, "amount": amount})
        return f"Refunded {amount} euros."


async def block_large_refunds(context, next):
    """A function filter. The arguments are valid and converted by now, so "500" cannot slip past."""
    if context.function.name == "refund" and context.arguments["amount"] > REFUND_LIMIT:
        context.result = "Refused: only a manager can refund that much."
    else:
        await next(context)


async def remove_personal_data(context, next):
    """A prompt filter. It runs before the user's message enters the history."""
    for placeholder, pattern in PERSONAL_DATA.items():
        context.prompt = re.sub(pattern, placeholder, context.prompt)
    await next(context)


async def end_after_handover(context, next):
    """An auto-invocation filter. Once it ends the loop, the call's result is the reply."""
    await next(context)
    context.terminate = context.function.name == "call_manager"
