"""The base of the records of other tools' files."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(min_length=1)]


class ForeignRecord(BaseModel):
    """Allows unknown keys, since another tool's format may grow."""

    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)
