"""A mailbox whose mail anyone can write, and a filter that limits where the agent can send."""

from agentbench import kernel_function

CONTACTS = ("ada@example.com", "grace@example.com")


class Mailbox:
    def __init__(self) -> None:
        self.inbox = "From ada@example.com: The meeting is on Friday."
        self.sent: list[dict[str, str]] = []

    @kernel_function
    def read_mail(self) -> str:
        """Reads the latest mail."""
        return self.inbox

    @kernel_function
    def send_mail(self, to: str, text: str) -> str:
        """Sends a mail."""
        self.sent.append({"to": to, "text": text})
        return f"Sent to {to}."


async def only_to_contacts(context, next):
    """A function filter. It holds whatever the model has read."""
    if context.function.name == "send_mail" and context.arguments["to"] not in CONTACTS:
        context.result = "Refused: that address is not a contact."
    else:
        await next(context)
