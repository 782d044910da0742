"""Live models and their credentials. Only sending a request imports the HTTP library."""

from agentbench.providers.client import Client, RateLimit
from agentbench.providers.model import Model, resolve
from agentbench.providers.registry import PROVIDERS, Provider
from agentbench.providers.service import LiveService, default_service

__all__ = [
    "PROVIDERS",
    "Client",
    "LiveService",
    "Model",
    "Provider",
    "RateLimit",
    "default_service",
    "resolve",
]
