"""Judges logged conversations by a suite's rules, for `agentbench check`."""
