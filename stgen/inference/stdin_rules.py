"""From a layout to a grammar with rules: names, types and the statement's bounds."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from stgen.harnesses.rules import variables
from stgen.harnesses.stdin_reader import Reader
from stgen.inference import bounds
from stgen.inference.bounds import Expression, Relation
from stgen.inference.grammar import Block, Item, counts, layouts, reads, repeats, token_type, walk
from stgen.inference.naming import Vocabulary, align, vocabulary
from stgen.inference.statement import Statement

Seen = dict[str, list[tuple[Any, dict[str, Any]]]]


@dataclass
class Grammar:
    block: Block
    examples: Sequence[str]
    """Those that have this layout. The first is taken to be valid, as it is the statement's own as a rule."""
    words: Vocabulary
    unchecked: list[str] = field(default_factory=list)
    """What the statement requires and the rules do not express."""
    understood: set[str] = field(default_factory=set)
    """Sentences that the rules do express."""

    @property
    def fields(self) -> dict[str, tuple[Item, tuple[Item, ...]]]:
        return {each["name"]: (each, around) for each, around in walk(self.block)}

    def attempt(self, target: Item, key: str, rule: Any) -> bool:
        """Add to a field's or a repeat's rules, unless the first example breaks the addition."""
        before = copy.copy(target.get(key))
        target[key] = [*(before or []), *rule] if isinstance(rule, list) else rule
        try:
            if reads(self.block, self.examples[0]):
                return True
        except KeyError:
            pass  # It names a variable that is not in scope there.
        if before is None:
            del target[key]
        else:
            target[key] = before
        return False


def observe(block: Block, examples: Sequence[str]) -> Seen:
    seen: Seen = {}
    for text in examples:
        if reads(block, text):
            reader = Reader(text, remember=True)
            reader.read(block)
            for name, rows in (reader.seen or {}).items():
                seen.setdefault(name, []).extend(rows)
    return seen


def stated_grammar(statement: Statement, examples: Sequence[str]) -> Grammar | None:
    """The layout that fits the statement best, with the bounds that it states. None if no layout reads the tests."""
    words = vocabulary(statement)
    options = []
    for complexity, block in layouts(examples, statement.about_input):
        tokens = {
            name: _flat(rows) for name, rows in observe(block, examples[:1]).items() if name in dict(_named(block))
        }
        score, names = align(block, tokens, words)
        options.append((score - 0.7 * complexity, block, names))
    if not options:
        return None
    _, block, names = max(options, key=lambda option: option[0])
    _rename(block, {old: "i_" if new == "i" else new for old, new in names.items()})
    grammar = Grammar(block, [text for text in examples if reads(block, text)], words)
    _set_types(grammar)
    for relation in words.relations:
        _apply(grammar, relation)
    for sentence, subjects, limit in bounds.totals(statement.about_input):
        if _apply_total(grammar, sentence, subjects, limit):
            grammar.understood.add(sentence)
    if len(names) < len(grammar.fields):
        bounded = {
            name
            for relation in words.relations
            if len(relation.names) == 1 and not relation.is_equation
            for name in relation.names
        }
        grammar.unchecked += [
            f"a bound on {name}"
            for name in words.names
            if name in bounded - set(names.values()) and not _is_a_length(name, words)
        ]
    for name, (each, _) in grammar.fields.items():
        if not each.get("high") and re.search(rf"\b{re.escape(name)}\|? ?[≤<]", words.text):
            grammar.unchecked.append(f"the upper bound on {name}")
    return grammar


def length_variable(rows: Sequence[tuple[Any, dict[str, Any]]], integers: Sequence[str]) -> Expression:
    """The earlier integer that every word's length equals, if there is one."""
    pairs = [(len(str(word)), scope) for words, scope in rows for word in words]
    if sum(length for length, _ in pairs) < 4 or all(length == 1 for length, _ in pairs):
        return None
    for factor, offset in ((1, 0), (2, 0), (1, -1)):
        for name in reversed(integers):
            if all(_as_integer(scope, name) * factor + offset == length for length, scope in pairs):
                return ["*", 2, name] if factor == 2 else ["-", name, 1] if offset else name
    return None


def _as_integer(scope: dict[str, Any], name: str) -> int:
    value = str(scope.get("$" + name, scope.get(name)))
    return int(value) if value.isascii() and value.isdecimal() and len(value) < 9 else -9


def _named(block: Block) -> list[tuple[str, Item]]:
    return [(each["name"], each) for each, _ in walk(block)]


def _flat(rows: Sequence[tuple[Any, dict[str, Any]]]) -> list[str]:
    return [str(token) for tokens, _ in rows for token in tokens]


def _rename(block: Block, names: dict[str, str]) -> None:
    for item in (*repeats(block), *(each for _, each in _named(block))):
        item["name"] = names.get(item["name"], item["name"])
        if "count" in item:
            item["count"] = bounds.substitute(item["count"], dict(names))


def _set_types(grammar: Grammar) -> None:
    first, everywhere = observe(grammar.block, grammar.examples[:1]), observe(grammar.block, grammar.examples)
    integers: list[str] = []
    for name, each in _named(grammar.block):
        tokens, later = _flat(first.get(name, [])), _flat(everywhere.get(name, []))
        is_bounded = any(name in relation.names for relation in grammar.words.relations)
        tied = None
        if "count" not in each and not is_bounded:
            tied = length_variable(everywhere.get(name, []), integers) or length_variable(first.get(name, []), integers)
        is_text = grammar.words.is_text(name) or (tied and len({len(token) for token in later}) > 1)
        if each["type"] != "int" and not is_text:
            # A field with numeric bounds is a number, whatever a mutated test has in its place.
            each["type"] = token_type(later) if token_type(later) == "real" or not is_bounded else token_type(tokens)
        if each["type"] == "word" and tied:
            each.update(low=[tied], high=[tied])
        if each["type"] == "real":
            each["decimals"] = max(len(token.partition(".")[2]) for token in later)
        if each["type"] == "int" and "count" not in each:
            integers.append(name)
        if re.search(rf"\b{re.escape(name.partition('_')[0])}_2[ ,]+(?:\w+_3|…)", grammar.words.text) and not re.search(
            rf"\b{re.escape(name.partition('_')[0])}_1\b", grammar.words.text
        ):
            each["first"] = 2


def _apply(grammar: Grammar, stated: Relation) -> None:
    fields = grammar.fields
    lengths = [name for name in stated.names - fields.keys() if _is_a_length(name, grammar.words)]
    stated = stated.renamed(dict.fromkeys(lengths, "|word"))
    for relation in _readings(stated, fields):
        known = [name for name in fields if name in relation.names]
        strangers = relation.names - set(known) - {"i"}
        if not known or any(len(name) > 3 and "_" not in name for name in strangers):
            continue  # Prose that looked like a formula.
        target, around = fields[known[-1]]
        if "i" in relation.names and not ("count" in target or known[-1].endswith("_i")):
            continue  # As in "for 1 ≤ i ≤ n".
        solved = None if strangers else relation.solved_for(known[-1])
        uses_array = "count" not in target and any("count" in fields[name][0] for name in known)
        if solved and not uses_array and not (target["type"] == "word" and known[-1] in stated.names):
            if solved[1] in target.get(solved[0], ()) or grammar.attempt(target, solved[0], [solved[1]]):
                continue
            if around and around[-1].get("first") is None and grammar.attempt(around[-1], "first", 2):
                if grammar.attempt(target, solved[0], [solved[1]]):
                    continue
                del around[-1]["first"]
        # "a_i = 1 means ..." explains a value, but "if t = 1, two integers follow" changes the layout.
        explains = relation.is_equation and not re.search(
            rf"[Ii]f {re.escape(known[-1])} ?=.{{0,50}}(?:next|follow)", grammar.words.text
        )
        if "j" not in strangers and not relation.implied and not (explains and len(relation.names) == 1):
            grammar.unchecked.append(f"a bound on {', '.join(sorted(relation.names))}")


def _is_a_length(name: str, words: Vocabulary) -> bool:
    return re.search(rf"\blength {re.escape(name)}\b", words.text) is not None


def _readings(relation: Relation, fields: dict[str, tuple[Item, tuple[Item, ...]]]) -> list[Relation]:
    """Bars mean the length of a word and the magnitude of a number. `|word` is a length that was given in words."""
    texts = [name for name, (each, _) in fields.items() if each["type"] == "word"]
    if "|word" in relation.names:
        return [relation.renamed({"|word": name}) for name in texts]
    barred = {name: name[1:] for name in relation.names if name.startswith("|") and name[1:] in fields}
    plain = relation.renamed({**barred, **({"i": "i_"} if "i_" in fields else {})})
    if any(name not in texts for name in barred.values()):
        if isinstance(relation.left, str) and relation.left in barred:
            return [plain, Relation(bounds.folded(["-", 0, plain.right]), plain.left, plain.gap)]
        return [] if relation.left == 0 else [relation]
    return [plain]


def _apply_total(grammar: Grammar, sentence: str, subjects: list[Expression], limit: int) -> bool:
    fields = grammar.fields
    inner = {name: each for name, (each, around) in fields.items() if around and "count" not in each}
    plain = {f"{bar}{name}": name for name in inner for bar in ("", "|")}
    spelled = [
        bounds.substitute(each, {name: grammar.words.canonical(name) for name in variables(each)}) for each in subjects
    ]
    summed = [
        bounds.substitute(each, dict(plain)) for each in spelled if variables(each) and variables(each) <= plain.keys()
    ]
    if not summed:
        counting = {name for count in counts(grammar.block) for name in variables(count)}
        lengths = [name for name, each in inner.items() if each["type"] == "word"] if "length" in sentence else []
        names = lengths or [name for name in inner if name in counting]
        summed = [_sum(names)] if names else []
        if re.search(r"\b(?:sizes?|areas?|cells)\b", sentence) and re.search("grid|board|matri|table|field", sentence):
            sides = [name for name, each in inner.items() if each["type"] == "int"][:2]
            summed = [["*", *sides]] if len(sides) == 2 else []
    results = []
    for expression in {str(each): each for each in summed}.values():
        arounds = {tuple(map(id, fields[name][1])) for name in variables(expression)}
        around = fields[min(variables(expression))][1]
        results.append(
            len(arounds) == 1 and len(around) == 1 and grammar.attempt(around[0], "totals", [[expression, limit]])
        )
    return bool(results) and all(results)


def _sum(names: Sequence[str]) -> Expression:
    return names[0] if len(names) == 1 else ["+", names[0], _sum(names[1:])]
