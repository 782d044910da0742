"""Defines the field types that several parts of a suite share."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from agentbench.values import as_list

Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(as_list, json_schema_input_type=Name | list[Name])]
