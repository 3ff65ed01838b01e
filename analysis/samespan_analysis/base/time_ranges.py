"""Arithmetic on stretches of time that may overlap."""


def covered(stretches: list[tuple[int, int]]) -> int:
    """The time during which at least one of them is under way."""
    total = reached = 0
    for start, end in sorted(stretches):
        if end > reached:
            total += end - (start if start > reached else reached)
            reached = end
    return total


def without(start: int, end: int, holes: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """What is left of one segment once the holes are cut out."""
    left = []
    for hole_start, hole_end in [*sorted(holes), (end, end)]:
        if start < min(hole_start, end):
            left.append((start, min(hole_start, end)))
        start = max(start, hole_end)
    return left
