"""Defines the kernel, which takes plugins, and invokes functions and prompts."""

from typing import Any

from agentbench.errors import AgentbenchError, UsageError, did_you_mean
from agentbench.kernel.base import BaseKernel
from agentbench.kernel.calls import Invocation
from agentbench.kernel.filters import FunctionContext, PromptContext, through
from agentbench.kernel.function import Function
from agentbench.kernel.loop import complete_prompt
from agentbench.kernel.plugins import default_name, functions_of
from agentbench.kernel.services import Content, Service, Settings
from agentbench.transcript import as_text, to_json


class Kernel(BaseKernel):
    """Holds the models, the functions and the filters. `run_sync` runs all synchronous user code."""

    def add_plugin(self, plugin: object, name: str | None = None) -> None:
        """Add the marked functions of an instance, a class or a module, or loose functions."""
        for function in functions_of(plugin, name or default_name(plugin)):
            self.add_function(function)

    async def invoke(self, name: str, /, **arguments: Any) -> Any:
        """Run `function` or `plugin.function` through the function filters, and return its result."""
        invocation = Invocation(self._find(name), arguments, is_asked=False)
        context = FunctionContext(self, invocation.function, dict(invocation.valid))
        await invocation.run(context)
        return context.result

    async def invoke_prompt(
        self,
        template: str,
        /,
        *,
        service: Service | str | None = None,
        settings: Settings | None = None,
        **variables: Any,
    ) -> str:
        """Fill in each `{{ expression }}`, and return the model's answer. The model is offered no tools."""
        from agentbench.templates import render_text

        context = await self.filter_prompt(render_text(template, variables))
        if context.result is not None:
            return context.result
        return await complete_prompt(self, service, settings or Settings(), context.prompt)

    async def filter_prompt(self, prompt: str) -> PromptContext:
        """Run the prompt filters. The context holds the prompt as they left it, or their answer to it."""
        context, passed = PromptContext(self, prompt), False

        async def let_pass(_: PromptContext) -> None:
            nonlocal passed
            passed = True

        await through(self.filters["prompt"], let_pass, context)
        if context.result is not None:
            context.result = as_text(to_json(context.result))
        elif not passed:
            raise AgentbenchError("a prompt filter neither awaited `next(context)` nor set `context.result`")
        return context

    async def filter_message(self, content: Content) -> tuple[Content, str | None]:
        """Run the prompt filters on each text of a message. Return the message, and their answer if any."""
        if not self.filters["prompt"]:
            return content if isinstance(content, str) else list(content), None
        if isinstance(content, str):
            context = await self.filter_prompt(content)
            return context.prompt, context.result
        parts = []
        for part in content:
            if isinstance(part, dict) and isinstance(part.get("text"), str):
                context = await self.filter_prompt(part["text"])
                if context.result is not None:
                    return content, context.result
                part = {**part, "text": context.prompt}
            parts.append(part)
        return parts, None

    def _find(self, name: str) -> Function:
        functions = self.functions
        found = [f for f in functions if f.full_name == name] or [f for f in functions if f.name == name]
        if len(found) == 1:
            return found[0]
        if found:
            hint = f"Write {' or '.join(f'`{function.full_name}`' for function in found)}."
            raise UsageError(f"several plugins have a function `{name}`", hint=hint)
        known = [f.full_name if "." in name else f.name for f in functions]
        raise UsageError(f"there is no function `{name}`", hint=did_you_mean(name, known))
