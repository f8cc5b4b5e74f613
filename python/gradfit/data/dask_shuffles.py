"""The shuffles in a Dask graph, which decide whether two collections list their rows in one order.

Dask's P2P and task shuffles are deterministic. Its disk shuffle, the default without a cluster, orders
each output partition by the completion order of the input tasks.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from dask.task_spec import Task
lazy from dask.dataframe.shuffle import collect

DISK_PREFIX = "shuffle-partition-"
SHUFFLE_PREFIXES = (
    DISK_PREFIX,
    "shuffle-barrier-",
    "split-simpleshuffle-",
    "split-taskshuffle-",
    "split-stage-",
    # These move no rows between the larger side's partitions, but their order depends on its boundaries.
    "broadcastjoin-",
    "blockwisemerge-",
    "sort_index-",
)
SOURCE_COLUMN = "__gradfit_source_partition__"


def _get_task_name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _list_task_names(graph: Mapping[Any, Any]) -> Iterator[str]:
    for key, task in graph.items():
        yield _get_task_name(key)
        if isinstance(task, Task) and task.has_subgraph():  # fused tasks
            yield from _list_task_names(task.args[0])


def find_shuffles(graph: Mapping[Any, Any]) -> frozenset[str]:
    """Return the names of the tasks in `graph` that reorder rows."""
    return frozenset(name for name in set(_list_task_names(graph)) if name.startswith(SHUFFLE_PREFIXES))


def has_disk_shuffle(shuffles: frozenset[str]) -> bool:
    return any(name.startswith(DISK_PREFIX) for name in shuffles)


def _add_source(partition: Any, index: int) -> Any:
    return partition.assign(**{SOURCE_COLUMN: index})


def _sort_by_source(partition: Any) -> Any:
    if SOURCE_COLUMN not in partition.columns:  # an empty partition is Dask's own metadata
        return partition
    return partition.take(partition[SOURCE_COLUMN].argsort(kind="stable")).drop(columns=SOURCE_COLUMN)


def stabilize_disk_shuffles(graph: Mapping[Any, Any], required: bool) -> dict[Any, Any]:
    """Return `graph` with each disk shuffle's output in input order, as in Dask's other shuffles.

    Tasks that `dask.optimize` has converted are left as they are, or raise if the order is `required`.
    """
    stable = dict(graph)
    for key, task in stable.items():
        is_writer = _get_task_name(key).startswith(DISK_PREFIX)
        if type(task) is tuple and is_writer:
            function, source, *arguments = task
            stable[key] = (function, (_add_source, source, key[1]), *arguments)
        elif type(task) is tuple and task and task[0] is collect:
            stable[key] = (_sort_by_source, task)
        elif is_writer and required:
            raise ValueError(
                "The Dask collections were optimized after separate shuffles, so their rows cannot be "
                "paired. Pass them without dask.optimize, or persist the shuffled frame first."
            )
    return stable
