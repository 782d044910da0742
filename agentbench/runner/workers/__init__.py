"""Runs trials in other processes, here or on a Dask cluster. A plain run imports none of this."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agentbench.errors import UsageError
from agentbench.runner.harness import Harness
from agentbench.runner.jobs import Entry
from agentbench.runner.options import Options
from agentbench.runner.workers.pool import NoWorkerError, Pool
from agentbench.runner.workers.process import ThisMachine

if TYPE_CHECKING:
    from agentbench.runner.live.limits import Limits

__all__ = ["NoWorkerError", "open_pool"]


def open_pool(
    harness: Harness,
    entries: list[Entry],
    options: Options,
    limits: "Limits | None",
    note: Callable[[str], None],
) -> Pool:
    """Raises UsageError if the cluster cannot be used. No worker starts before there is work for it."""
    suites, each = list(dict.fromkeys(entry.suite.path for entry in entries)), options.workers or 1
    if not options.dask:
        return Pool(ThisMachine(suites, each), harness.services, options, limits)
    if not (find_spec("distributed") and find_spec("pathspec")):
        hint = 'In agentbench\'s folder, run: pip install ".[dask]"'
        raise UsageError("`--dask` needs the extra `dask`", hint=hint)
    from agentbench.runner.dask.cluster import Cluster
    from agentbench.runner.dask.project_bundle import pack

    cluster = Cluster(options.dask, pack(harness, entries, note), each, note)
    return Pool(cluster, harness.services, options, limits)
