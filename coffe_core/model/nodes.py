"""Trees and linked lists, from and to plain data. This runs in the sandbox, beside a solution.

It gets a namespace of its own, and refuses nodes that compute their fields. Under Valgrind, `icount_answer.c` reads
the usual nodes in its place.
"""

from __future__ import annotations

from types import MemberDescriptorType
from typing import Any, Callable

_MOST_NODES = 2_000_000
_FIELDS = ("val", "next", "left", "right", "__getattr__", "__getattribute__")
_STORED = {id(MemberDescriptorType), id(int), id(type(None))}
"""A slot, or a default as a dataclass has them."""


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


class ListNode:
    def __init__(self, val: Any = 0, next: Any = None) -> None:
        self.val, self.next = val, next


def adapter(shapes: list[str], result: str, in_place: int | None) -> Callable[[list[Any]], Any]:
    """The worker's `ADAPTER`, for the fields of a `tasks.Calling`."""

    def adapt(given: list[Any]) -> tuple[list[Any], Callable[[Any], Any]]:
        arguments, kinds = [], [*shapes, *["plain"] * len(given)]
        nodes: list[TreeNode] = []
        for index, value in enumerate(given):
            arguments.append(_built(kinds[index], value, nodes))
        return arguments, _Finish(result) if in_place is None else _Finish(kinds[in_place], arguments[in_place])

    return adapt


class _Finish:
    def __init__(self, shape: str, *in_place: Any) -> None:
        self._shape, self._in_place = shape, in_place

    def select(self, result: Any) -> tuple[str, Any]:
        return self._shape, self._in_place[0] if self._in_place else result

    def __call__(self, result: Any) -> Any:
        return _Reader().read(*self.select(result))


def _built(shape: str, value: Any, nodes: list[TreeNode]) -> Any:
    """`nodes` gathers those of all trees so far."""
    if shape in ("trees", "linked_lists"):
        return [_built(shape[:-1], each, nodes) for each in value]
    if shape == "tree":
        return _tree(value or [], nodes)
    if shape == "node":
        return {node.val: node for node in reversed(nodes)}[value]
    if shape == "linked_list":
        head = None
        for item in reversed(value or []):
            head = ListNode(item, head)
        return head
    return value


def _tree(values: list[Any], nodes: list[TreeNode]) -> TreeNode | None:
    made = [None if value is None else TreeNode(value) for value in values]
    parents, children = [node for node in made if node], iter(made[1:])
    if not made or made[0] is None:
        return None
    for parent in parents:
        parent.left, parent.right = next(children, None), next(children, None)
        if parent in (parent.left, parent.right):
            raise ValueError("the input is not a tree, level by level")
    nodes += parents
    return made[0]


class _Reader:
    def __init__(self) -> None:
        self._checked: set[int] = set()
        self._room = _MOST_NODES

    def read(self, shape: str, value: Any) -> Any:
        if shape in ("trees", "linked_lists"):
            if type(value) is not list and type(value) is not tuple:
                raise TypeError("the result must be a list of nodes")
            return [self.read(shape[:-1], each) for each in value]
        if shape == "node":
            return None if value is None else self._node(value).val
        if shape == "linked_list":
            return self._linked_list(value)
        return self._tree(value) if shape == "tree" else value

    def _linked_list(self, node: Any) -> list[Any]:
        values = []
        while node is not None:
            values.append(self._node(node).val)
            node = node.next
        return values

    def _tree(self, root: Any) -> list[Any]:
        places = [root]
        for node in places:
            if node is not None:
                places += self._node(node).left, node.right
        while places and places[-1] is None:
            places.pop()
        return [None if node is None else node.val for node in places]

    def _node(self, node: Any) -> Any:
        kind = type(node)
        if id(kind) not in self._checked:
            if type(kind) is not type or any(
                id(type(vars(each).get(name))) not in _STORED for each in kind.__mro__[:-1] for name in _FIELDS
            ):
                raise TypeError("the result must be made of nodes that only store their fields")
            self._checked.add(id(kind))
        self._room -= 1
        if self._room < 0:
            raise ValueError(f"the result has a cycle, or more than {_MOST_NODES:,} nodes")
        return node
