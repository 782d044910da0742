"""Puts an alias's settings, which have the names of Chat Completions, into the body of another format."""

from agentbench.wire.parts import TOKEN_LIMITS, Json


def with_settings(body: Json, settings: Json, group: str, names: dict[str, str]) -> Json:
    """Put the settings that `names` lists under `group`, by their new names, and merge the others in."""
    names = names | dict.fromkeys(TOKEN_LIMITS, names["max_tokens"])
    body = body.copy()
    for key, value in settings.items():
        if key in names:
            key, value = group, {names[key]: [value] if key == "stop" and isinstance(value, str) else value}
        if isinstance(value, dict) and isinstance(body.get(key), dict):
            body[key] = body[key] | value
        elif key != "stream":  # the agent expects the shape that it asked for
            body[key] = value
    return body
