"""Which modules a program imports."""

import ast

from coffe_core.syntax import parse_quietly


def imported_modules(source: str) -> set[str]:
    """Top-level names, wherever in the program the import stands. Empty if it is not valid Python."""
    names: set[str] = set()
    tree = parse_quietly(source)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}
