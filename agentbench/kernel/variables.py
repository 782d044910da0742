"""Fills in the environment variables that a plugin's settings name."""

import os
import re

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def expand(text: str) -> str:
    """Fill in each `${VARIABLE}`. One that is not set stays as it is, since a replay needs no secret."""
    return VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), text)
