"""Reads YAML 1.2 and JSON as plain data with source positions, and writes YAML."""

from agentbench.documents.document import Document
from agentbench.documents.reader import Reader, load, parse
from agentbench.documents.writer import dump

__all__ = ["Document", "Reader", "dump", "load", "parse"]
