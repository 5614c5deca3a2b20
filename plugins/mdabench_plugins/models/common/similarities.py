"""The input similarities of multi-view models."""

from mdabench import Matrix, Side


def list_similarities(side: Side) -> list[Matrix]:
    """Return the primary similarity if `side` has one, GIP, and `side.others`."""
    return [*([side.primary] if side.has_primary else []), side.gip, *side.others.values()]
