"""The smallest plugin: the model reads each function's name, docstring and annotations."""

from typing import Annotated

from agentbench import kernel_function


class Greeter:
    @kernel_function
    def greet(self, name: Annotated[str, "The person's name."]) -> str:
        """Says hello to a person."""
        return f"Hello, {name}!"

    @kernel_function
    def bye(self, name: Annotated[str, "The person's name."]) -> str:
        """Says goodbye to a person."""
        return f"Goodbye, {name}!"
