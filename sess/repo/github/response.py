"""A GraphQL response, in which any field may be null because it failed."""

from typing import Any

from msgspec import Struct

Node = dict[str, Any]


class GraphError(Struct):
    """One of the errors that a response holds beside its data."""

    message: str = ""
    type: str | None = None
    path: list[str | int] | None = None  # The aliases and indexes that lead to the field that failed.


class Response(Struct):
    data: Node | None = None
    errors: list[GraphError] = []
    message: str = ""  # Why GitHub refused the request as a whole.

    @property
    def complaints(self) -> str:
        return "; ".join(error.message for error in self.errors)


def nested(node: Node | None, *path: str) -> Any:
    """Return the value at a path of fields, or None if any field on the way is null."""
    value: Any = node
    for field in path:
        if value is None:
            return None
        value = value.get(field)
    return value


def nodes(parent: Node | None, connection: str) -> list[Node]:
    """Return those nodes of a connection that loaded."""
    page = nested(parent, connection, "nodes") or []
    return [node for node in page if node]


def is_complete(parent: Node | None, connection: str) -> bool:
    """Return whether every node of a connection loaded."""
    total = nested(parent, connection, "totalCount")
    return total is not None and len(nodes(parent, connection)) >= total
