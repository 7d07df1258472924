"""Puts the statement's bounds on the fields of a draft."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from coffe_core.inputs.harnesses.expressions import INDEX, OUTER, Invalid, folded, variables
from coffe_core.inputs.harnesses.sizes import size_names
from coffe_core.inputs.harnesses.tree import Container, Number, Span, Text, Total, Type, leaf, own_fields, repeats
from coffe_core.inputs.inference import bounds
from coffe_core.inputs.inference.bounds import Measure, Phrase, Relation
from coffe_core.inputs.inference.draft import Draft


def add_formulas(draft: Draft, sentence: str) -> list[str]:
    """Returns what it could not add."""
    missed = []
    for stated in bounds.relations(sentence):
        for relation in _readings(draft, stated):
            known = [name for name in draft.fields if name in relation.names]
            strangers = relation.names - {*known, "i"}
            if not known or "j" in strangers or any(len(name) > 3 and "_" not in name for name in strangers):
                continue  # Prose that looked like a formula, or the range of a subscript.
            if (
                "i" in relation.names - set(known)
                and "i" in (relation.left, relation.right)
                and not _is_many(draft, known[-1])
            ):
                continue  # As in "for 1 ≤ i ≤ n".
            if relation.implied and max(len(variables(relation.left)), len(variables(relation.right))) > 1:
                continue
            if relation.left == relation.right or (relation.is_equation and isinstance(relation.left, int)):
                continue
            # "a_i = 1 means ..." explains a value, but "if t = 1, two integers follow" changes the layout.
            if relation.is_equation and isinstance(relation.left, str) and isinstance(relation.right, int):
                is_added = not re.search(rf"[Ii]f {re.escape(known[-1])}\w* ?=.{{0,50}}(?:next|follow)", sentence)
            else:
                is_added = not strangers and _add_relation(draft, relation, known)
            if not is_added and not relation.implied:
                missed.append(f"a bound on {', '.join(sorted(relation.names))}")
    return missed


def add_phrases(draft: Draft, found: list[tuple[str, Phrase]], guess: bool) -> set[str]:
    """Bounds in words go to the variable that they follow, else to fields that have none. Returns unused sentences.

    With `guess`, where it is unclear which goes to which, each field takes all that its values keep.
    """
    loose: dict[Measure, list[tuple[str, Span]]] = {}
    for sentence, phrase in found:
        names = {name: _field_of(draft, name) for name in phrase.span.names}
        span = Span(*(bounds.substitute(end, names) for end in (phrase.span.low, phrase.span.high)))
        texts = [name for name in draft.named_in(sentence) if _measured(draft, name, Measure.LENGTH)]
        subject = [draft.names.get(draft.words.canonical(phrase.subject or ""))]
        named = [
            _measured(draft, name, phrase.measure)
            for name in (texts if phrase.measure is Measure.LENGTH else subject)
            if name
        ]
        if not [node for node in named if node and _narrow(draft, node, span)]:
            loose.setdefault(phrase.measure, []).append((sentence, span))
    unused = set()
    for measure, spans in loose.items():
        nodes = [node for name in draft.fields if (node := _measured(draft, name, measure))]
        open_nodes = [node for node in nodes if node.span.high is None]
        for at, (sentence, span) in enumerate(spans):
            is_paired = len(open_nodes) == len(spans) and _narrow(draft, open_nodes[at], span)
            is_guessed = guess and not is_paired and [node for node in open_nodes if _narrow(draft, node, span)]
            if not (is_paired or is_guessed or any(_implies(node.span, span) for node in nodes)):
                unused.add(sentence)
    return unused


def add_totals(draft: Draft, sentence: str) -> bool:
    results = [_add_total(draft, sentence, subjects, limit) for subjects, limit in bounds.totals(sentence)]
    return bool(results) and all(results)


def close_ranges(draft: Draft) -> list[str]:
    """A field that the statement leaves open stays within what the tests show. Returns those that limit growth."""
    counting, unbounded = size_names(draft.body), []
    clean = [text for text in draft.examples if draft.accepts(text)]
    for name, (entry, around) in draft.fields.items():
        node, values = leaf(entry.type), draft.values(name, clean)
        if isinstance(entry.type, Container) and entry.type.span.low is None:
            entry.type.span = entry.type.span.within(low=1)
        if not isinstance(node, Number | Text):
            continue
        if isinstance(node, Number) and node.span.high is None and name not in counting:
            if set(draft.values(name, draft.trusted[:1])) <= {0, 1} and re.search(
                r"\b0\W* (?:or|and) \W*1\b|\b1\W* or \W*0\b|zero", draft.words.text
            ):
                node.span = node.span.within(0, 1)  # Whatever mutated tests hold.
            elif index := _index_bound(draft, name, sorted(counting), clean):
                node.span = node.span.within(high=index)
        for total in (total for item in around for total in item.totals if variables(total.term) == {name}):
            node.span = node.span.within(high=total.limit)
        measures = [len(value) if isinstance(node, Text) else value for value in values] or [1]
        is_positive = node.span.high is not None if isinstance(node, Text) else "positive" in draft.words.text
        if _close(node, measures, 1 if is_positive and min(measures) >= 1 else None):
            unbounded += [name] if name in counting or len(set(measures)) > 1 else []
    for item in repeats(draft.body):
        if item.times.high is None:
            item.times = Span(1, max(len(draft.values(own_fields(item.body)[0].name, [text])) for text in clean))
    return unbounded


def _close(node: Type, measures: list[Any], floor: int | None) -> bool:
    is_open = node.span.high is None
    if node.span.low is None:
        node.span = node.span.within(low=floor or min(measures, default=1))
    if is_open:
        node.span, node.flags = node.span.within(high=max(measures, default=1)), (*node.flags, "guessed")
    return is_open


def _index_bound(draft: Draft, name: str, counting: list[str], inputs: list[str]) -> Any:
    """A count that the values reach and never pass."""
    node = leaf(draft.fields[name][0].type)
    before = node.span
    highs: list[Any] = [*(("-", count, 1) for count in counting), *counting]
    for high in highs:
        is_kept = draft.attempt(node, on=inputs, span=before.within(high=high))
        is_reached = is_kept and not draft.attempt(node, on=inputs, span=before.within(high=("-", high, 1)))
        node.span = before
        if is_reached and len(set(draft.values(name, inputs))) > 2:
            return high
    return None


def _field_of(draft: Draft, name: str) -> Any:
    """The field, or a product of fields such as `NM`, that a name of the statement stands for."""
    found = draft.names.get(draft.words.canonical(name)) or draft.names.get(f"{name}_i")
    if not found and len(name) == 2 and set(name) <= draft.names.keys():
        return ("*", draft.names[name[0]], draft.names[name[1]])
    return found or name


def _measured(draft: Draft, name: str, measure: Measure) -> Type | None:
    node = draft.fields[name][0].type
    if measure is Measure.COUNT:
        return node if isinstance(node, Container) else None
    return leaf(node) if isinstance(leaf(node), Text if measure is Measure.LENGTH else Number) else None


def _narrow(draft: Draft, node: Type, span: Span) -> bool:
    narrowed = span if span.is_exact else node.span.within(span.low, span.high)
    return node.span == span or (not node.span.is_exact and draft.attempt(node, on=draft.trusted[:1], span=narrowed))


def _implies(known: Span, span: Span) -> bool:
    return known.within(span.low, span.high) == known


def _is_many(draft: Draft, name: str) -> bool:
    return f"{name}_i" in draft.names or isinstance(draft.fields[name][0].type, Container)


def _readings(draft: Draft, stated: Relation) -> Iterator[Relation]:
    """With the fields' names. Bars mean the length of a word and the magnitude of a number."""
    names = {name: _field_of(draft, name.removeprefix("|")) for name in stated.names}
    texts = [name for name in draft.fields if _measured(draft, name, Measure.LENGTH)]
    for name in stated.names:
        if (
            names[name] not in draft.fields
            and len(texts) == 1
            and re.search(rf"length {re.escape(name)}\b", draft.words.text)
        ):
            names[name] = texts[0]
        elif name.startswith("|") and names[name] in draft.fields.keys() - set(texts) and name != stated.left:
            names[name] = ("abs", names[name])
        elif not name.startswith("|") and names[name] in texts:
            names[name] = f"{name}_value"  # The bound is on a number, and this field is none.
    relation = stated.renamed(names)
    if stated.left == 0 and isinstance(relation.right, tuple) and relation.right[0] == "abs":
        return
    yield relation
    if str(stated.left).startswith("|") and relation.left not in texts:
        yield Relation(folded(("-", 0, relation.right)), relation.left, relation.gap)


def _add_relation(draft: Draft, relation: Relation, known: list[str]) -> bool:
    """As a bound on the last of its fields if it can be, and else as an assertion."""
    target, first = known[-1], draft.trusted[:1]
    node = leaf(draft.fields[target][0].type)
    lengths = {name: ("len", name) for name in known if isinstance(draft.fields[name][0].type, Text)}
    if isinstance(node, Number) and node.is_real and relation.gap:
        unequal = Relation(relation.left, relation.right, differs=True)
        return _add_relation(draft, replace(relation, gap=0), known) and _add_relation(draft, unequal, known)
    solved = relation.solved_for(target)
    if solved is None or relation.is_equation:
        if relation.implied:
            return True
        left = folded(("+", relation.left, relation.gap)) if relation.gap else relation.left
        sign = "==" if relation.is_equation else "!=" if relation.differs else "<="
        condition = bounds.substitute((sign, left, relation.right), lengths)
        if solved is None or "*" in str((relation.left, relation.right)):
            return _add_sum(draft, relation) or draft.promise(condition, target)
        exact = bounds.substitute(solved[1], lengths)
        # The range that it had must still hold, so the earlier fields answer for it.
        ends = [("<=", node.span.low, exact), ("<=", exact, node.span.high)] if node.span != Span(exact, exact) else []
        kept = [draft.promise(end, target) for end in ends if None not in end and variables(end)]
        return all(kept) and draft.attempt(node, on=first, span=Span(exact, exact))
    side, bound = solved
    entry, around = draft.fields[target]
    depth = isinstance(entry.type, Container) + sum(not item.is_cases for item in around)
    lists = [
        name
        for name in known[:-1]
        for other, loops in [draft.fields[name]]
        if isinstance(other.type, Container) or (loops and not any(loops[-1] is item for item in around))
    ]
    starts_at_two = re.search(rf"\b{target}_2\b", draft.words.text) and not re.search(
        rf"\b{target}_1\b", draft.words.text
    )
    for meaning in ({name: pick(name) for name in lists} for pick in _elements(side)):
        for start in (2,) if starts_at_two else (1, 2) if "i" in variables(bound) - set(known) else (1,):
            position = {} if "i" in known else {"i": ("+", OUTER if depth > 1 else INDEX, start)}
            value = _simplified(bounds.substitute(bound, {**lengths, **meaning, **position}))
            if side == "differs":
                change = {"differs": (*node.differs, value)} if isinstance(node, Number) else {}
            else:
                change = {"span": node.span if node.span.is_exact else node.span.within(**{side: value})}  # type: ignore[dict-item]
            if change and draft.attempt(node, on=first, **change):
                return True
    return False


def _elements(side: str) -> list[Any]:
    """What an earlier list's name may mean: its item at the same position, or all its items."""
    return [lambda name: ("[]", name, INDEX), lambda name: ("max" if side == "low" else "min", name)]


def _simplified(expression: Any) -> Any:
    match expression:
        case ("-", ("+", name, int(more)), int(less)):
            return ("+", name, more - less) if more != less else name
    try:
        return folded(expression)
    except Invalid:
        return expression


def _add_sum(draft: Draft, relation: Relation) -> bool:
    match relation:
        case Relation(("sum", name), limit, 0, False, False):
            return _limit_sum(draft, name, limit)
    return False


def _limit_sum(draft: Draft, term: Any, limit: Any, is_over_cases: bool = False) -> bool:
    entry, around = draft.fields[next(name for name in reversed(draft.fields) if name in variables(term))]
    if isinstance(leaf(entry.type), Text) and term == entry.name:
        if isinstance(entry.type, Container):
            return False
        term = entry.type.span.low if entry.type.span.is_exact and entry.type.span.names else ("len", term)
    elif isinstance(entry.type, Container):
        is_alone = term == entry.name and not (around and is_over_cases)
        return is_alone and draft.attempt(entry.type, on=draft.trusted[:1], total=limit)
    if not around or (len(around) > 1 and is_over_cases):
        return False
    total = Total(term, limit)
    return total in around[-1].totals or draft.attempt(
        around[-1], on=draft.trusted[:1], totals=(*around[-1].totals, total)
    )


def _add_total(draft: Draft, sentence: str, subjects: list[Any], limit: int) -> bool:
    fields = draft.fields
    named = [
        bounds.substitute(each, {name: _field_of(draft, name.removeprefix("|")) for name in variables(each)})
        for each in subjects
        if each != "a"
    ]
    inner = {
        name: entry.type for name, (entry, around) in fields.items() if around or isinstance(entry.type, Container)
    }
    terms = [each for each in named if variables(each) and variables(each) <= inner.keys()]
    if not terms:
        texts = [name for name, node in inner.items() if isinstance(node, Text)] if "length" in sentence else []
        names = texts or [name for name in inner if name in size_names(draft.body)]
        is_area = re.search(r"\b(?:sizes?|areas?|cells)\b", sentence) and re.search(
            "grid|board|matri|table|field", sentence
        )
        term: Any = None
        for name in names[:2] if is_area else names:
            part = ("len", name) if texts and len(names) > 1 else name
            term = part if term is None else ("*" if is_area else "+", term, part)
        terms = [term] if names else []
    is_over_cases = re.search("case|test|quer", sentence) is not None
    return bool(terms) and all([_limit_sum(draft, term, limit, is_over_cases) for term in terms])  # noqa: C419
