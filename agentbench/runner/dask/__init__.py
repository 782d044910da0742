"""Runs workers on a Dask cluster. A run without `--dask` imports none of this."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from agentbench.errors import UsageError
from agentbench.runner.jobs import Entry

if TYPE_CHECKING:
    from agentbench.runner.dask.cluster import Cluster
    from agentbench.runner.harness import Harness


def open_cluster(
    address: str, harness: "Harness", entries: list[Entry], note: Callable[[str], None]
) -> "Cluster":
    """Connect to the cluster, or raise UsageError. No worker starts before there is work for it."""
    if not (find_spec("distributed") and find_spec("pathspec")):
        hint = 'In agentbench\'s folder, run: pip install ".[dask]"'
        raise UsageError("`--dask` needs the extra `dask`", hint=hint)
    from agentbench.runner.dask.cluster import Cluster
    from agentbench.runner.dask.project_bundle import pack

    return Cluster(address, pack(harness, entries, note), harness.launcher.effects, note)
