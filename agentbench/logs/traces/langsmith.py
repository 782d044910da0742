"""Reads LangSmith's runs, as it exports them or as they are sent to it."""

from collections.abc import Iterator

from agentbench.logs.traces.spans import Span, SpanKind, mapping, parsed_arguments, seconds, usage_of
from agentbench.wire.parts import Json, first, objects

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool"}


def read_run(run: Json) -> Iterator[Span]:
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata"))
    inputs, outputs = mapping(run.get("inputs")), mapping(run.get("outputs"))
    span = Span(
        trace=run.get("trace_id") or run["id"],
        id=run["id"],
        parent=run.get("parent_run_id") or "",
        name=run.get("name") or "",
        start=seconds(run["start_time"]),
        end=seconds(run.get("end_time")),
        kind=_KINDS.get(run["run_type"], "other"),
        # A run's own `session_id` is its project, which holds many conversations.
        session=str(first(metadata, "thread_id", "session_id", "conversation_id") or ""),
        agent=metadata.get("lc_agent_name"),
        error=run.get("error") or None,
    )
    if span.kind == "tool":
        span.call_id = extra.get("tool_call_id") or ""
        is_wrapped = inputs.keys() == {"input"}
        span.arguments = parsed_arguments(inputs["input"]) if is_wrapped else run.get("inputs")
        span.result = outputs["output"] if outputs.keys() == {"output"} else outputs or None
    elif span.kind == "model":
        prompts = [{"role": "user", "content": prompt} for prompt in inputs.get("prompts", ())]
        span.read_content([prompts, inputs], [outputs, outputs.get("output")])
        if span.request:
            span.request.tools += objects(mapping(extra.get("invocation_params")).get("tools"))
        usage = mapping(mapping(outputs.get("llm_output")).get("token_usage")) or run
        cost = float(run["total_cost"]) if run.get("total_cost") else None
        span.usage = usage_of(usage.get("prompt_tokens"), usage.get("completion_tokens"), cost)
    yield span
    for child in objects(run.get("child_runs")):
        yield from read_run(child | {"trace_id": span.trace, "parent_run_id": span.id})
