"""A case's tags as marks. A tag is only a label, so it must never set off what a mark of its name does."""

import re

import pytest

_MEAN_SOMETHING = {
    *("and", "or", "not"),  # to `-m`
    *("parameterize", "parametrise", "parameterise", "tryfirst", "trylast"),  # to pytest
    *("anyio", "asyncio", "trio", "flaky", "forked", "no_cover", "timeout", "vcr", "xdist_group"),
}


def mark_for(tag: str, config: pytest.Config) -> pytest.MarkDecorator:
    """Registers it. Marks that take arguments, as pytest's own do, are known by their description."""
    name = re.sub(r"[^\w.+/-]", "_", tag)
    known = {line.partition(":")[0].strip() for line in config.getini("markers")}
    takes_arguments = {entry.partition("(")[0].strip() for entry in known if "(" in entry}
    if not name[:1].isalnum() or name in _MEAN_SOMETHING | takes_arguments:
        name = f"tag_{name}"
    if name not in known:
        config.addinivalue_line("markers", f"{name}: a tag in an agentbench suite")
    mark: pytest.MarkDecorator = getattr(pytest.mark, name)
    return mark
