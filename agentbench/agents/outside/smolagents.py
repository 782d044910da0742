"""smolagents' agents. Each holds its own memory, so it is put back as it was after a case."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from agentbench.agents.observation import answering_with, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, is_a
from agentbench.agents.outside.messages import EarlierMessage, Message, as_parts, read_history, text_of
from agentbench.agents.outside.restoring import restored
from agentbench.intercept.patching import Function
from agentbench.turn_input import Part


def _start(agent: Any, history: list[Message], context: Any = None) -> Iterator[Respond]:
    def respond(given: str | list[Part]) -> Answer:
        task, images = _task(as_parts(given))
        output = agent.run(
            task, reset=False, images=images, additional_args=context, return_full_result=False
        )
        ran_out = is_a(getattr(agent.memory.steps[-1], "error", None), "smolagents.utils.AgentMaxStepsError")
        return Answer(text_of(_plain(output)), "max_rounds" if ran_out else "done")

    with restored(*(part for member in _team(agent) for part in _stateful_parts(member))):
        agent.memory.steps += [_step(message) for message in read_history(history)]
        yield respond


def _team(first: Any) -> list[Any]:
    agents = [first]
    for agent in agents:
        agents += agent.managed_agents.values()
    return agents


def _tools_in_code(agent: Any) -> dict[str, Any] | None:
    """Return the tools of CodeAgents, whose calls no request shows, unless they run in another process."""
    coders = [member for member in _team(agent) if is_a(member, "smolagents.agents.CodeAgent")]
    if not coders or any(coder.executor_type != "local" for coder in coders):
        return None
    tools = {name: tool.forward for coder in coders for name, tool in coder.tools.items()}
    tools.pop("final_answer", None)
    return tools | {name: member for coder in coders for name, member in coder.managed_agents.items()}


def _managed_tools(agent: Any) -> list[str]:
    callers = [member for member in _team(agent)[1:] if is_a(member, "smolagents.agents.ToolCallingAgent")]
    return [name for member in callers for name in member.tools if name != "final_answer"]


def _stateful_parts(agent: Any) -> list[Any]:
    executor = getattr(agent, "python_executor", None)
    return [agent, agent.memory, agent.monitor, executor, *agent.tools.values()]


def _task(parts: list[Part]) -> tuple[str, list[Any] | None]:
    from PIL import Image

    images = [Image.open(BytesIO(part.data)) for part in parts if not isinstance(part, str)]
    return "\n".join(part for part in parts if isinstance(part, str)), images or None


def _step(message: EarlierMessage) -> Any:
    from smolagents import ActionStep, TaskStep, Timing, ToolCall

    text, images = _task(message.parts)
    if message.role == "tool":
        return ActionStep(0, Timing(0, 0), observations=text)
    if message.role != "assistant":
        return TaskStep(text, images)
    calls = [ToolCall(call.name, call.args, call.id) for call in message.calls]
    return ActionStep(0, Timing(0, 0), model_output=text or None, tool_calls=calls or None)


def _plain(output: Any) -> Any:
    return output.to_raw() if is_a(output, "smolagents.agent_types.AgentText") else output


def _run(original: Function, agent: Any, *args: Any, **kwargs: Any) -> Any:
    speaking(agent.name)
    answering_with("final_answer", "answer")
    return original(agent, *args, **kwargs)


def _execute(original: Function, agent: Any, tool_name: str, arguments: Any) -> Any:
    """Surround one call. smolagents wraps a tool's exception in one of its own."""
    from smolagents import AgentToolCallError, AgentToolExecutionError

    with running("", tool_name, arguments) as run:
        try:
            result = original(agent, tool_name, arguments)
        except AgentToolCallError as error:
            run.rejected(str(error))
            raise
        except AgentToolExecutionError as error:
            run.ran(error.__cause__ is not None)  # or else there is no such tool
            run.failed(error.__cause__ or str(error))
            raise
        run.ran()
        run.returned(_plain(result))
    return result


ADAPTER = Adapter(
    "smolagents' ToolCallingAgent and CodeAgent",
    fits=lambda agent: is_a(agent, "smolagents.agents.MultiStepAgent"),
    start=_start,
    names=lambda agent: [member.name for member in _team(agent)],
    tools=_managed_tools,
    watch=_tools_in_code,
    takes=("context", "image"),
    hooks={
        "smolagents.agents:MultiStepAgent.run": _run,
        "smolagents.agents:ToolCallingAgent.execute_tool_call": _execute,
    },
)
