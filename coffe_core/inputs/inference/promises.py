"""What a statement promises beyond bounds: order, distinctness, divisibility, trees and graphs.

Each kind has words that announce it and a way to keep it. A sentence is kept if all that it announces is.
"""

import re
from collections.abc import Callable
from typing import Any

from coffe_core.inputs.harnesses.checks import NUMBER_FLAGS
from coffe_core.inputs.harnesses.expressions import variables
from coffe_core.inputs.harnesses.sizes import size_names
from coffe_core.inputs.harnesses.tree import Container, Line, Number, Repeat, Rule, Text, leaf, own_fields, repeats
from coffe_core.inputs.inference import bounds, facts, wording
from coffe_core.inputs.inference.draft import Draft
from coffe_core.inputs.inference.limits import add_totals

_GRAPH = r"\btrees?\b|\bconnected\b(?! (?:by|with|to|comp))|\breach|loops?\b|multi(?:ple|-)? ?edges|simple graph|cycle"
AT_MOST_ALL_PAIRS = re.compile(r"≤ \(*(?P<items>\w+) ?\*? ?\((?P=items) ?- ?1\)\)? ?/ ?\(?2")
"""As the bound on a number of pairs, it promises that none repeats and that none pairs an item with itself."""
_GRAPH_WORDS = re.compile(rf"{_GRAPH}|\b(?:graph|edges?|roads?|vertices|friend\w*)\b", re.I)
_BEYOND_OUR_GRAPHS = re.compile(
    r"strongly|bipartite|cactus|degree|planar|(?<!un)directed|binary|exactly (?!once)|parent", re.I
)
_BEYOND_US = re.compile(
    r"\bexactly\b(?! once)|at least one|there exists|such that|palindrom|∈"
    r"|\bfirst \w+ (?:\w+ ){0,2}letters|\bsymmetric"
    r"|\b(?:valid|correct(?! bracket)|consistent|always|never|convex|collinear|surrounded)\b"
    r"|= ?[a-z]_[01] ?[<≤>≥]|… ?[<≤] ?[a-z]_\w ?=|(?<!if )\b[a-z]_1 ?= ?\d"  # One item of a list is pinned.
    r"|(?:same|equal) (?:number|(?:in )?length)"
    r"|(?:\bnot?|n.t)\b.*(?:intersect|overlap|touch)|power of|\binside\b|merg|concatenat",
    re.IGNORECASE,
)
_VAGUE = re.compile(
    r"guarantee|additional(?:ly| constraint)|(?:can|may) (?:safely )?assume|\bno \w+ (?:\w+ )?(?:will|is|are|has)\b",
    re.I,
)
_NO_PROMISE = re.compile(
    r"(?:not (?:necessarily|guarantee)|(?:may|might|need) not be|(?:don't|do not) have to|(?:can"
    r"|may) (?:coincide|repeat"
    r"|be equal|contain|overlap|intersect|appear)|there (?:can|may) be)[^.;]*"
    r"|.*(?:under (?:the )?(?:given |these )?constraints|fits? in"
    r"|constraints.{0,20} guarantee|can be (?:proved|shown)).*"
    r"|exactly (?:one|two|three|\w) (?:[\w-]+ )?(?:integer|line|space|number|character|letter|sequence"
    r"|word|digit)s?\b(?! ['\"])"
    r"|(?:length|size|elements) of (?:the )?permutations?|permutation (?:size|length)|at least one and"
    r"|(?:vertices|nodes|edges?|size) (?:in|of) the tree",
    re.IGNORECASE,
)
_BOUNDS_IN_BRACKETS = re.compile(r"\((?=[^()]*[≤<≥>])(?:[^()]|\([^()]*\))*\)")
"""They are a list of constraints, whatever the sentence around them is."""
_ABOUT_FORM = re.compile(r"consists? (?:only )?of|contains? only|(?:is an|are) integer|leading zero|first digit")


def keep(draft: Draft, sentence: str, nearby: list[str], guess: bool, is_constraint: bool) -> bool:
    """Add what the sentence promises. False if some of it could not be added.

    A sentence that names no field is about those `nearby`, but only with `guess`: it may then promise too much.
    """
    claim = _NO_PROMISE.sub("", sentence)
    if wording.CLOSURE.search(claim):
        return False
    named = draft.named_in(claim)
    kept = [way(draft, claim, named, nearby if guess else []) for cue, way in _KINDS if cue.search(claim)]
    # "The height of the tree" only says what a number means.
    is_gloss = named and not _sequences(draft, named) and not _VAGUE.search(claim)
    if (re.search(_GRAPH, claim, re.IGNORECASE) and not is_gloss) or (
        _GRAPH_WORDS.search(claim) and re.search("at most one", claim)
    ):
        has_graph = any(rule.nodes for item in repeats(draft.body) for rule in item.rules)
        return has_graph and not _BEYOND_OUR_GRAPHS.search(claim) and _is_graph_kept(draft, claim)
    if kept or _BEYOND_US.search(claim):
        return all(kept) and not _BEYOND_US.search(re.sub(_SOME, "", claim) if kept else claim)
    is_formula = bool(bounds.relations(claim)) and len(re.findall(r"[a-z]{4,}", claim.lower())) <= 5
    if _VAGUE.search(claim):
        return is_formula or (len(claim.split()) < 24 and bool(any(bounds.phrases(claim)) or _ABOUT_FORM.search(claim)))
    constraints = claim if is_constraint else " ".join(_BOUNDS_IN_BRACKETS.findall(claim))
    return not wording.other_words(constraints, {*draft.names, *draft.words.names})


def add_graphs(draft: Draft, story: str, guess: bool) -> None:
    """The first rows of two nodes are edges. Without `guess`, only a tree that the statement calls one is added."""
    for item in repeats(draft.body):
        ends = _ends(item)
        is_first = not any(rule.nodes for other in repeats(draft.body) for rule in other.rules)
        is_a_graph = _GRAPH_WORDS.search(story) or AT_MOST_ALL_PAIRS.search(story)
        if not ends or not is_a_graph or not (is_first or isinstance(item.times.low, tuple)):
            continue
        for nodes in _node_counts(draft, ends, guess):
            if item.times.low == ("-", nodes, 1) and (guess or re.search(r"\btree\b", story)):
                flags = ("rooted",) if guess and "rooted" in story else ()
                if _add_rule(draft, item, Rule("tree", ends, nodes, flags)):
                    break
            elif guess and _add_graph(draft, item, ends, nodes, story):
                break


def add_shared_traits(draft: Draft, story: str) -> None:
    """What all the tests share, and chance would not explain or the story mentions."""
    for name, (entry, around) in draft.fields.items():
        samples = [
            value if isinstance(entry.type, Container) else column
            for column, _ in draft.columns(name, draft.examples)
            for value in column[: None if isinstance(entry.type, Container) else 1]
        ]
        is_column = (
            bool(around)
            and not around[-1].is_cases
            and not around[-1].rules
            and not leaf(entry.type).span.names & {each.name for each in own_fields(around[-1].body)}
        )
        if samples and (isinstance(entry.type, Container) or is_column) and max(map(len, samples)) > 1:
            for flag in facts.sequence_properties(samples, story, from_data=True):
                _add_order(draft, name, flag)
        if isinstance(entry.type, Number):
            about = " ".join(
                re.findall(rf"\w+ (?:integer|number) {re.escape(name)}\b|\b{re.escape(name)} is \w+", story)
            )
            for flag in facts.number_properties(draft.values(name), about):
                draft.attempt(entry.type, flags=tuple(dict.fromkeys((*entry.type.flags, flag))))
    for item in (item for item in repeats(draft.body) if not item.is_cases and not item.rules):
        row = [entry.name for entry in own_fields(item.body) if not isinstance(entry.type, Container)]
        tables = zip(*([column for column, _ in draft.columns(name)] for name in row), strict=True)
        if len(row) > 1 and facts.are_distinct_by_design(list(tables)):
            _add_rule(draft, item, Rule("distinct", tuple(row)))


def _ends(item: Repeat) -> tuple[str, ...]:
    is_row = not item.is_cases and sum(isinstance(part, Line) for part in item.body) == 1 and not repeats(item.body)
    row = own_fields(item.body)[:2] if is_row else []
    is_pair = len(row) == 2 and all(isinstance(end.type, Number) and not end.type.is_real for end in row)
    return tuple(end.name for end in row) if is_pair else ()


def _node_counts(draft: Draft, ends: tuple[str, ...], guess: bool) -> list[str]:
    """Integers that bound both ends; or, if nothing does, that the ends reach."""
    nodes = [draft.fields[name][0].type for name in ends]
    highs = [variables(node.span.high) - set(ends) for node in nodes]
    if any(node.span.high is not None for node in nodes) or not guess:
        return sorted(highs[0] & highs[1] or (highs[0] | highs[1] if ends[0] in nodes[1].span.names else set()))
    base = int(min(value for name in ends for value in draft.values(name) or [1]) > 0)
    for name in list(draft.fields)[: list(draft.fields).index(ends[0])]:
        top = name if base else ("-", name, 1)
        if isinstance(draft.fields[name][0].type, Number) and all(
            draft.attempt(node, span=node.span.within(base, top)) for node in nodes
        ):
            return [name]
    return []


def _add_graph(draft: Draft, item: Repeat, ends: tuple[str, ...], nodes: str, story: str) -> bool:
    """With the flags that the story mentions and the tests keep. We draw simple graphs in any case, if we can."""
    cues = {
        "simple": rf"loops?\b|multi|at most one|simple|{facts.KEYWORDS['distinct']}|{AT_MOST_ALL_PAIRS.pattern}",
        "connected": r"connected|reach|possible to (?:get|travel|go)|\btree\b|path between",
        "acyclic": r"acyclic|(?:no|not|n't) [\w ]{0,30}cycle|\bDAG\b",
    }
    before, flags = item.rules, []
    for flag, cue in cues.items():
        if re.search(cue, story, re.IGNORECASE) and draft.attempt(
            item, rules=(*before, Rule("graph", ends, nodes, (flag,)))
        ):
            flags.append(flag)
    return draft.attempt(item, rules=(*before, Rule("graph", ends, nodes, tuple(flags))))


def _is_graph_kept(draft: Draft, claim: str) -> bool:
    rules = [rule for item in repeats(draft.body) for rule in item.rules]
    is_denied = re.search(r"\bnot\b|\bno\b|n't", claim)
    if re.search(r"\btree\b", claim) and not is_denied:
        return any(rule.name == "tree" for rule in rules)
    if re.search(r"cycl", claim):
        return any(rule.name == "tree" for rule in rules)
    return any(rule.wants("connected" if re.search("connected|reach", claim) else "simple") for rule in rules)


def _add_rule(draft: Draft, item: Repeat, rule: Rule) -> bool:
    return rule in item.rules or draft.attempt(item, rules=(*item.rules, rule))


def _add_order(draft: Draft, name: str, flag: str) -> bool:
    entry, around = draft.fields[name]
    if isinstance(entry.type, Container):
        return flag in entry.type.flags or draft.attempt(entry.type, flags=(*entry.type.flags, flag))
    if around and not around[-1].is_cases:
        return _add_rule(draft, around[-1], Rule(flag, (name,)))
    return isinstance(entry.type, Text) and draft.attempt(entry.type, flags=(flag,))


def _sequences(draft: Draft, names: list[str]) -> list[str]:
    """Those that have many values. A count is named only to say how many."""
    counting = size_names(draft.body)
    return [
        name
        for name in names
        for entry, around in [draft.fields[name]]
        if name not in counting and (not isinstance(entry.type, Number) or any(not item.is_cases for item in around))
    ]


def _keep_order(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    flags = [flag for flag in ("ascending", "descending") if facts.mentions(claim, flag)]
    targets = _sequences(draft, named)
    if len(targets) > 1 and not nearby:
        return False
    added = [any(_add_order(draft, name, flag) for flag in flags) for name in targets or _sequences(draft, nearby)]
    return any(added)


def _keep_distinct(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    targets = _sequences(draft, named) or _sequences(draft, nearby)
    scalars = [name for name in named or nearby if isinstance(draft.fields[name][0].type, Number)]
    if not targets or re.search(r"\b(?:two|three|four) (?:distinct|different)", claim):
        return bool(nearby) and _keep_apart(draft, [name for name in scalars if name not in size_names(draft.body)][:4])
    lists = [name for name in targets if isinstance(draft.fields[name][0].type, Container)]
    around = draft.fields[targets[-1]][1]
    row = [name for name in targets if name not in lists and draft.fields[name][1] == around]
    if len(row) < 2 or not around:
        # "All values are different", said of two lists, asks for more than that each is distinct in itself.
        spans = [entry.type.item.span for entry, _ in draft.fields.values() if isinstance(entry.type, Container)]
        has_twin = lists and not named and spans.count(leaf(draft.fields[lists[0]][0].type).span) > 1
        is_clear = (len(targets) == 1 and not has_twin) or (
            bool(nearby) and re.search("permutation|each", claim) is not None
        )
        return is_clear and any([_add_order(draft, name, "distinct") for name in targets])  # noqa: C419
    if not nearby:
        return re.search(r"\(\w+, ?\w+\)", claim) is not None and _add_rule(
            draft, around[-1], Rule("distinct", tuple(row))
        )
    ends = _ends(around[-1])
    if any(rule.wants("simple") for rule in around[-1].rules):
        return True
    for nodes in _node_counts(draft, ends, False) if ends else ():
        others = tuple(rule for rule in around[-1].rules if not rule.nodes)
        if draft.attempt(around[-1], rules=(*others, Rule("graph", ends, nodes, ("simple",)))):
            return True
    if re.search(r"pair|point|coordinate|cell|position|location|spot|segment|\(\w+, ?\w+\)| or \w+ ?≠", claim):
        return _add_rule(draft, around[-1], Rule("distinct", tuple(row[:2])))
    return any([_add_order(draft, name, "distinct") for name in row])  # noqa: C419


def _keep_apart(draft: Draft, names: list[str]) -> bool:
    added = []
    for at, name in enumerate(names):
        node = draft.fields[name][0].type
        if isinstance(node, Number):
            added += [
                draft.attempt(node, differs=tuple(dict.fromkeys((*node.differs, other))))
                for other in names[:at]
                if draft.fields[other][0].type.span == node.span
            ]
    return any(added)


def _keep_divisibility(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    match = _DIVISIBLE.search(claim)
    assert match
    flag, step = match["after"] or match["before"], int(match["step"] or 0)
    subjects = [each for each in bounds.formulas(claim[: match.start()])[-1:] if isinstance(each, tuple)]
    for subject in subjects if flag in ("even", "odd", None) and named else ():
        term = bounds.substitute(subject, {name: draft.names.get(name, name) for name in variables(subject)})
        return draft.promise(("==", ("%", term, step or 2), int(flag == "odd")), named[-1])
    own = draft.named_in(
        claim[match.end() : match.end() + 8] if match["before"] else claim[max(0, match.start() - 6) : match.start()]
    )
    nodes = [leaf(draft.fields[name][0].type) for name in own or ((named or nearby) if nearby else [])]
    changes: list[tuple[Any, dict[str, Any]]] = [
        (node, {"flags": tuple(dict.fromkeys((*node.flags, flag)))} if flag in NUMBER_FLAGS else {"step": step})
        for node in nodes
        if isinstance(node, Number) and (flag or step) and "sum" not in claim
    ]
    return any([draft.attempt(node, **change) for node, change in changes])  # noqa: C419


def _keep_total(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    return add_totals(draft, claim)


def _keep_brackets(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    texts = {name: node for name in named or nearby if isinstance(node := leaf(draft.fields[name][0].type), Text)}
    pairs = {name: pair for name in texts if (pair := facts.bracket_pair(draft.values(name)))}
    return any([draft.attempt(texts[name], balanced=pair) for name, pair in pairs.items()])  # noqa: C419


def _keep_some(draft: Draft, claim: str, named: list[str], nearby: list[str]) -> bool:
    """That a string has a certain character, or a list an item above 0."""
    match = re.search(_SOME, claim)
    assert match
    targets = _sequences(draft, named) or _sequences(draft, nearby)
    if not targets:
        return False
    name = targets[-1]
    if match["letter"] and isinstance(draft.fields[name][0].type, Text):
        return draft.promise(("<=", 1, ("count", name, ord(match["letter"]))), name)
    return not match["letter"] and draft.promise(("<=", 1, ("max", name)), name)


_SOME = r"(?:contains?|has|is) at least one ['\"]?(?P<letter>\S)['\"]?(?=[.,]|$)|There is an i such that \w+ ≥ 1"
_DIVISIBLE = re.compile(
    r"\b(?:is|are) (?:both |all |an? )?(?P<after>even|odd|prime)\b|\b(?P<before>even|odd"
    r"|prime) (?:positive )?(?:integer|number)s?\b"
    r"|(?:(?:is|are) (?:an? )?)?(?:divisible by|multiples? of) (?P<step>\d{1,9}\b)?"
)
_KINDS: list[tuple[re.Pattern[str], Callable[[Draft, str, list[str], list[str]], bool]]] = [
    (re.compile(r"\bsorted\b|(?:ascending|descending|creasing)\b|_\w ?[<≤>≥] ?…|_next|_previous"), _keep_order),
    (re.compile(facts.KEYWORDS["distinct"], re.IGNORECASE), _keep_distinct),
    (_DIVISIBLE, _keep_divisibility),
    (re.compile(r"\b(?:sum of|total) .*(?:exceed|at most|≤|less than|greater than|more than)", re.I), _keep_total),
    (re.compile(r"(?:regular|correct|balanced) (?:bracket|parenthes)"), _keep_brackets),
    (re.compile(_SOME), _keep_some),
]
