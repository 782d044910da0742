"""Offers the operations of an OpenAPI document (Swagger 2.0, 3.0 or 3.1) as kernel functions."""

from agentbench.kernel.openapi.client import RequestError
from agentbench.kernel.openapi.operations import Skipped
from agentbench.kernel.openapi.plugin import OpenApiPlugin, load_openapi

__all__ = ["OpenApiPlugin", "RequestError", "Skipped", "load_openapi"]
