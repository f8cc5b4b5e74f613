"""One Dask graph for X and the collections that go with it, so that their partitions hold the same rows."""

from typing import Any, NamedTuple

import dask
import dask.array
import numpy as np
from dask.base import collections_to_expr
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull

from .dask_shuffles import find_shuffles, has_disk_shuffle, stabilize_disk_shuffles

PAIRING_REMEDY = "Select them from one Dask frame, persisted after any shuffle or join, or pass column names."


class Pairing(NamedTuple):
    partitions: dict[str, list[Delayed]]
    row_counts: tuple[float, ...]  # NaN where unknown
    # Only some of the frames pass through a disk shuffle, so their indexes must prove the pairing.
    needs_matching_index: bool


def is_array(value: Any) -> bool:
    return isinstance(value, dask.array.Array)


def has_known_length(value: Any) -> bool:
    return is_array(value) and not np.isnan(value.shape[0])


def _find_array_shuffles(array: Any) -> frozenset[str]:
    # A frame's tasks are a materialized layer. Iterating over the other layers would materialize them.
    layers = array.__dask_graph__().layers.values()
    return frozenset().union(*(find_shuffles(layer) for layer in layers if layer.is_materialized()))


def _optimize_frames(frames: list[Any], tune: bool) -> tuple[dict[Any, Any], list[list[Any]]]:
    """Return one graph and each frame's keys. Optimized apart, each frame would get its own shuffle."""
    with dask.config.set({} if tune else {"optimization.tune.active": False}):
        expression = collections_to_expr(frames).optimize()
    keys = expression.__dask_keys__()
    return expression.__dask_graph__(), keys if len(frames) > 1 else [list(flatten(keys))]


def _compute_row_counts(arrays: dict[str, Any]) -> dict[str, Any]:
    """Return copies of `arrays` with known chunk sizes, at the cost of one pass."""
    blocks = {name: array.to_delayed().ravel() for name, array in arrays.items()}
    (counts,) = dask.compute({name: list(map(dask.delayed(len), each)) for name, each in blocks.items()})
    return {
        name: dask.array.Array(array.dask, array.name, (tuple(counts[name]), *array.chunks[1:]), meta=array)
        for name, array in arrays.items()
    }


def _align_chunks(arrays: dict[str, Any], may_rechunk: bool) -> dict[str, Any]:
    """Give every array whole rows and, where lengths are known, the row chunks of X."""
    arrays = {
        name: array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array
        for name, array in arrays.items()
    }
    if "X" not in arrays or not may_rechunk:
        return arrays
    # Dask fuses a Parquet file's partitions differently for each selection of columns.
    if len({array.numblocks[0] for array in arrays.values()}) > 1:
        unknown = {name: array for name, array in arrays.items() if not has_known_length(array)}
        arrays |= _compute_row_counts(unknown) if unknown else {}
    X = arrays["X"]
    for name, array in arrays.items():
        if has_known_length(X) and has_known_length(array):
            if len(array) != len(X):
                raise ValueError(f"X has {len(X)} rows, but {name} has {len(array)}.")
            arrays[name] = array.rechunk({0: X.chunks[0]})
    return arrays


def pair_partitions(collections: dict[str, Any], tune: bool) -> Pairing:
    """`collections` are Dask arrays and frames by parameter name. `tune` lets Dask fuse file partitions."""
    arrays = {name: value for name, value in collections.items() if is_array(value)}
    frames = {name: value for name, value in collections.items() if name not in arrays}
    shuffles = {name: _find_array_shuffles(array) for name, array in arrays.items()}
    graphs, keys = [], {}
    if frames:
        frame_graph, frame_keys = _optimize_frames(list(frames.values()), tune)
        keys = dict(zip(frames, frame_keys, strict=True))
        is_shuffled = bool(find_shuffles(frame_graph))
        for name in frames:
            shuffles[name] = find_shuffles(cull(frame_graph, keys[name])[0] if is_shuffled else {})
        graphs.append(HighLevelGraph.from_collections(f"frames-{keys[name][0][0]}", frame_graph))

    on_disk = [name for name in collections if has_disk_shuffle(shuffles[name])]
    others = [name for name in collections if name not in on_disk]
    if on_disk and others and arrays:
        raise ValueError(
            f"{on_disk[0]} comes from a shuffle that leaves its row order undefined, so it cannot be "
            f"paired with {others[0]}. {PAIRING_REMEDY}"
        )
    # Separate shuffles agree on the row order only if they also agree on the partitions.
    separate_count = len({each for each in shuffles.values() if each})
    arrays = _align_chunks(arrays, may_rechunk=separate_count < 2)
    keys |= {name: list(flatten(array.__dask_keys__())) for name, array in arrays.items()}
    for name, each in keys.items():
        if len(each) != len(keys["X"]):
            raise ValueError(
                f"{name} must be partitioned like X, but it has {len(each)} partitions and X has "
                f"{len(keys['X'])}. {PAIRING_REMEDY}"
            )

    graph = HighLevelGraph.merge(*graphs, *(array.__dask_graph__() for array in arrays.values()))
    layer = f"paired-{dask.base.tokenize(keys)}"
    if on_disk:
        graph = HighLevelGraph.from_collections(layer, stabilize_disk_shuffles(graph, separate_count > 1))
    if arrays:
        graph = dask.array.optimize(graph, list(keys.values()))
    graph = HighLevelGraph.from_collections(layer, dict(graph))
    return Pairing(
        {name: [Delayed(key, graph, layer=layer) for key in each] for name, each in keys.items()},
        arrays["X"].chunks[0] if "X" in arrays else (np.nan,) * len(keys["X"]),
        bool(on_disk and others),
    )


def check_matching_index(partition_index: int, partitions: dict[str, Any]) -> None:
    """Raise unless the pandas `partitions` have one index, which identifies their rows."""
    index = partitions["X"].index
    # A merge numbers the rows of every partition from 0.
    is_positional = partition_index > 0 and len(index) > 1 and index.tolist() == list(range(len(index)))
    for name, partition in partitions.items():
        if name != "X" and (
            is_positional or not index.is_unique or not index.equals(getattr(partition, "index", partition))
        ):
            raise ValueError(
                f"X and {name} do not come from the same shuffle, and their indexes do not identify the "
                f"same rows. {PAIRING_REMEDY}"
            )
