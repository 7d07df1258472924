"""The comments of a statement in LaTeX or Markdown. They may give the solution away, so no prompt has them."""

import re
from pathlib import PurePosixPath

# What looks like a comment is none within code, so code is matched first.
_LATEX = r"""
    \\begin\{(?P<environment>[vV]erbatim\*?|lstlisting|minted)\} [\s\S]*? \\end\{(?P=environment)\}
  | \\(?:verb\*?|lstinline) (?P<delimiter>[^\w\s{\[]) .*? (?P=delimiter)
  | \\(?:url|href|lstinline) \{ [^}\n]* \}
  | \\.
  | (?P<comment> ^[ \t]*%.*\n | %.* )
"""
_MARKDOWN = r"""
    ^[ \t>]* (?:(?:[-*+]|\d+[.)])[ \t]+)? (?P<fence>`{3,}|~{3,}) [^`\n]* \n [\s\S]*? ^[ \t>]* (?P=fence)
  | \\.
  | (?<!`) (?P<ticks>`++) .*? (?<!`) (?P=ticks) (?!`)
  | (?P<comment> <!-- (?:(?!<!--)[\s\S])*? --> )
"""
_PATTERNS = {".tex": _LATEX, ".md": _MARKDOWN}


def comments_in(name: str, statement: str) -> list[re.Match[str]]:
    """`name` is that of its file."""
    pattern = _PATTERNS.get(PurePosixPath(name).suffix.lower())
    found = re.finditer(pattern, statement, re.MULTILINE | re.VERBOSE) if pattern else ()
    return [each for each in found if each["comment"]]


def without_comments(name: str, statement: str) -> str:
    for comment in reversed(comments_in(name, statement)):
        statement = statement[: comment.start()] + statement[comment.end() :]
    return statement
