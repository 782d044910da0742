"""Turns a case's tags into marks. A tag is only a label, so it must not do what a mark of its name does."""

import re

import pytest

_MEAN_SOMETHING = {
    *("and", "or", "not"),  # to `-m`
    *("parameterize", "parametrise", "parameterise", "tryfirst", "trylast"),  # to pytest
    *("anyio", "asyncio", "trio", "flaky", "forked", "no_cover", "timeout", "vcr", "xdist_group"),
}


def mark_for(tag: str, config: pytest.Config) -> pytest.MarkDecorator:
    """Register a mark for the tag. It gets a prefix if its name means something to pytest or a plugin."""
    name = re.sub(r"[^\w.+/-]", "_", tag)
    known = {line.partition(":")[0].strip() for line in config.getini("markers")}
    takes_arguments = {entry.partition("(")[0].strip() for entry in known if "(" in entry}
    if not name[:1].isalnum() or name in _MEAN_SOMETHING | takes_arguments:
        name = f"tag_{name}"
    if name not in known:
        config.addinivalue_line("markers", f"{name}: a tag in an agentbench suite")
    mark: pytest.MarkDecorator = getattr(pytest.mark, name)
    return mark
