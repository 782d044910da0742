import sys

from agentbench.cli import command

sys.exit(command())
