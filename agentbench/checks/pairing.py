"""Pairs each pattern with an item of its own: bipartite matching, in polynomial time."""

from collections.abc import Collection, Iterable, Sequence

Edges = Sequence[Sequence[int]]  # For each pattern, it lists the items that fit.


def best_pairing(edges: Edges) -> dict[int, int]:
    """Return a largest pairing, from item to pattern. Earlier patterns have priority."""
    owners: dict[int, int] = {}
    for pattern in range(len(edges)):
        _assign(pattern, edges, owners)
    return owners


def can_pair(edges: Edges, groups: Iterable[range], needed: Collection[int] = ()) -> bool:
    """Tell whether each pattern can get an item, so that the patterns follow the order of the groups.

    Within a group the order is free. Every `needed` item has to get a pattern.
    """
    starts = {0}  # The groups so far can have taken any of these numbers of patterns.
    for group in groups:
        within = [[item for item in items if item in group] for items in edges]
        wanted = [item for item in group if item in needed]
        # Taking more patterns is never worse, unless a later item needs one of them.
        tried = starts if needed else {max(starts)}
        starts = {end for start in tried for end in _ends(within, start, wanted)}
        if not starts:
            return False
    return len(edges) in starts


def _ends(edges: Edges, start: int, wanted: list[int]) -> range:
    """Find where a run of patterns from `start` can end, if each pattern and each wanted item is paired."""
    owners: dict[int, int] = {}
    last = start
    while last < len(edges) and _assign(last, edges, owners):
        last += 1
    # If one pairing serves all patterns and another all wanted items, some pairing serves both
    # (Mendelsohn and Dulmage), so the two ends of the range are found apart.
    owners, first = {}, start
    to_wanted = [[item for item in items if item in wanted] for items in edges] if wanted else []
    while len(owners) < len(wanted):
        if first == last:
            return range(0)
        _assign(first, to_wanted, owners)
        first += 1
    return range(first, last + 1)


def _assign(pattern: int, edges: Edges, owners: dict[int, int]) -> bool:
    """Give the pattern an item, moving earlier patterns to other items if that frees one."""
    came_from: dict[int, int | None] = {}
    queue: list[int | None] = [None]  # The owners of these items might move. None stands for the new pattern.
    for held in queue:
        for item in edges[pattern if held is None else owners[held]]:
            if item in came_from:
                continue
            came_from[item] = held
            if item not in owners:
                while (before := came_from[item]) is not None:
                    owners[item], item = owners[before], before
                owners[item] = pattern
                return True
            queue.append(item)
    return False
