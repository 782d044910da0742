from agentbench.wire import history_of
from agentbench.wire.histories import results_in


def results_of(wire, body):
    return results_in(history_of(wire, body))
