"""The garbage collector's pace, for the commands that work through a topic."""

import gc


def collect_seldom() -> None:
    """Batches make many short-lived objects and no cycles, so frequent collections find nothing."""
    gc.freeze()
    gc.set_threshold(50_000)
