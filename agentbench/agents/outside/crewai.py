"""CrewAI's Agent and Crew. Each case talks to a copy."""

import json
from collections.abc import Iterator
from typing import Any

from agentbench.agents import watching
from agentbench.agents.observation import current_run, observed_channel, running, speaking
from agentbench.agents.outside.adapter import Adapter, Answer, Respond, is_a
from agentbench.agents.outside.messages import Message, text_of
from agentbench.agents.outside.restoring import restored
from agentbench.errors import CaseError
from agentbench.intercept.patching import Function
from agentbench.refs import user_trace
from agentbench.wire import chat

_AGENT = "crewai.agent.core.Agent"
_CREW = "crewai.crew.Crew"


def _start(original: Any, history: list[Message], context: Any = None) -> Iterator[Respond]:
    from crewai.events import crewai_event_bus

    if is_a(original, _AGENT) and context is not None:
        raise CaseError("setup", "a `context` is the inputs of a Crew, and an Agent has none")
    original = _crew_or_agent(original)
    speaker, messages = original.copy(), chat.to_chat(history)

    def respond(text: str) -> Answer:
        question = {"role": "user", "content": text}
        if is_a(speaker, _AGENT):
            answer = Answer(_text(speaker.kickoff([*messages, question])))
        else:
            output = speaker.kickoff(inputs=_inputs(original, context or {}, messages, text))
            said = [(task.agent.strip(), task.raw) for task in output.tasks_output]
            answer = Answer(_text(output), said=said)
        messages.extend([question, {"role": "assistant", "content": answer.text}])
        return answer

    owners = [*_agents(speaker), *getattr(speaker, "tasks", ())]
    with restored(*(tool for owner in owners for tool in owner.tools or ())):  # they count their calls
        yield respond
        crewai_event_bus.flush()  # its listeners run on threads


def _crew_or_agent(agent: Any) -> Any:
    return agent.crew() if _is_project(agent) else agent


def _is_project(agent: Any) -> bool:
    """Return whether it is an instance of a `@CrewBase` class."""
    return is_a(type(agent), "crewai.project.crew_base.CrewBaseMeta")


def _agents(speaker: Any) -> list[Any]:
    return [speaker] if is_a(speaker, _AGENT) else list(speaker.agents)


def _tools(agent: Any) -> list[str]:
    """Name the tools of a crew's agents, since a manager may leave some of them idle."""
    from crewai.utilities.string_utils import sanitize_tool_name

    members = getattr(_crew_or_agent(agent), "agents", ())
    return [sanitize_tool_name(tool.name) for member in members for tool in member.tools or ()]


def _inputs(crew: Any, context: dict[str, Any], earlier: list[Message], text: str) -> dict[str, Any]:
    """Put the message in the one placeholder that the context leaves open, and add the history."""
    open_names = sorted(name for name in crew.fetch_inputs() - context.keys() if name.isidentifier())
    if len(open_names) != 1:
        found = ", ".join(f"`{{{name}}}`" for name in open_names) or "none"
        message = f"the user's message needs one placeholder in the crew to go into, and it has {found}"
        hint = "Write one such as `{topic}`, and fill any others in `context`."
        raise CaseError("setup", message, hint=hint)
    talk = {"crew_chat_messages": json.dumps(earlier)} if earlier else {}
    return context | talk | {open_names[0]: text}


def _text(output: Any) -> str:
    return text_of(output.pydantic or output.raw)


def _before_request(original: Function, *args: Any, **kwargs: Any) -> Any:
    agent = kwargs.get("from_agent")
    speaking(agent and agent.role.strip())
    return original(*args, **kwargs)


def _count_tokens(original: Function, llm: Any, *args: Any, **kwargs: Any) -> Any:
    """Make CrewAI estimate tokens, as for any server but OpenAI's, or a replay would depend on the URL."""
    from crewai import BaseLLM

    return (BaseLLM.get_input_tokens_count if observed_channel() else original)(llm, *args, **kwargs)


def _execute(original: Function, executor: Any, tool_call: Any) -> Any:
    from crewai.utilities.agent_utils import extract_tool_call_info

    id, name, sent = extract_tool_call_info(tool_call) or (None, "", "")
    with running(id, name, sent) as run:
        outcome = original(executor, tool_call)
        if outcome.get("tool_failure"):
            run.failed(outcome["result"])
        elif outcome["result"] == f"Tool execution blocked by hook. Tool: {name}":
            run.rejected(outcome["result"])
    return outcome


def _execute_from_text(original: Function, *args: Any, **kwargs: Any) -> Any:
    watching.see_text_call(kwargs["agent_action"].tool)
    return original(*args, **kwargs)


def _run_tool(original: Function, tool: Any, *args: Any, **kwargs: Any) -> Any:
    """Report a tool's exception or its typed result, before CrewAI turns it into text."""
    from crewai.utilities.string_utils import sanitize_tool_name

    run = current_run(sanitize_tool_name(tool.name))
    try:
        result = original(tool, *args, **kwargs)
    except Exception as error:
        is_about_arguments = "arguments validation failed" in str(error) and not user_trace(error)
        run.ran(not is_about_arguments)
        run.failed(error)
        raise
    run.ran()
    run.returned(result)
    return result


ADAPTER = Adapter(
    "CrewAI's Agent or Crew",
    fits=lambda agent: is_a(agent, _AGENT, _CREW) or _is_project(agent),
    start=_start,
    names=lambda agent: [member.role.strip() for member in _agents(_crew_or_agent(agent))],
    tools=_tools,
    takes=("context",),
    hooks={
        "crewai.agents.agent_executor:get_llm_response": _before_request,
        "crewai.agents.agent_executor:AgentExecutor._execute_single_native_tool_call": _execute,
        "crewai.agents.agent_executor:execute_tool_and_check_finality": _execute_from_text,
        "crewai.llms.providers.openai.completion:OpenAICompletion.get_input_tokens_count": _count_tokens,
        "crewai.tools.base_tool:BaseTool.run": _run_tool,
        "crewai.tools.base_tool:Tool.run": _run_tool,
    },
)
