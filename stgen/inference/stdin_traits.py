"""The rules of an input that are not inequalities: order, distinctness, alphabets, trees and graphs."""

import re
from collections import Counter

from stgen.harnesses.rules import evaluate, variables
from stgen.inference import facts
from stgen.inference.bounds import relations
from stgen.inference.grammar import Item, repeats, walk
from stgen.inference.statement import Statement, sentences
from stgen.inference.stdin_rules import Grammar, Seen, observe

_GRAPH = re.compile(r"\b(?:trees?|graph|edges?|roads?|vertices|connected|reach\w*|self-?loops?|loops?|cycles?)\b", re.I)
_CONNECTED = re.compile(r"\btree\b|(?<!not be )(?<!necessarily )(?<!are )\bconnected\b(?! (?:by|with|to|comp))", re.I)
_SIMPLE = re.compile(r"\btree\b|multi(?:ple|-)? ?edges|at most one (?:edge|road)|simple graph", re.I)
_BEYOND_OUR_GRAPHS = re.compile(r"strongly|bipartite|cactus|degree|planar|directed|binary|exactly|parent", re.I)
_PROMISE = re.compile(
    r"guaranteed|we guarantee|additional(?:ly| constraint)|(?:can|may) assume|\bexactly\b|at least one|at most once"
    r"|no two|there exists"
    r"|\bdistinct\b|\bdifferent\b|\bunique\b|permutation|\bsorted in|(?:ascending|descending|creasing) order|\btree\b"
    r"|divisible|multiple of|palindrom|(?:regular|correct|balanced) bracket|\b(?:even|odd|prime) (?:integer|number)"
    r"|\b(?:is|are) (?:both |all )?(?:even|odd|prime)\b|∈"
    r"|\bfirst \w+ (?:\w+ ){0,2}letters|\b(?:valid|correct)\b|coincide|\bsymmetric"
    r"|\b(?:sum of|total) .*(?:exceed|at most|≤|less than|greater than)",
    re.IGNORECASE,
)
_NO_PROMISE = re.compile(
    r"not (?:necessarily|guarantee)|(?:may|might|need) not be|don't have to"
    r"|under (?:the )?(?:given |these )?constraints|(?:can|may) (?:coincide|repeat|be equal)|fits? in"
    r"|exactly (?:one|two|three|\w) (?:integer|line|space|number|character|letter)s?\b(?! ['\"])",
    re.IGNORECASE,
)
_ABOUT_A_TOTAL = re.compile(r"guarantee|additional|assume|sum of|total", re.IGNORECASE)
_SIZE_OF = re.compile(r"(?:length|size) of (?:the )?permutations?|permutation (?:size|length)", re.IGNORECASE)
_LETTERS = re.compile(
    r"(?:consists?|contains?|consisting) (?:only )?(?:of )?(?:only )?(?:lower|upper|small|digits|char)", re.I
)


def add_traits(grammar: Grammar, statement: Statement, from_data: bool) -> None:
    """Add what the statement says and the first example bears out; with `from_data`, also what the tests share."""
    first, everywhere = observe(grammar.block, grammar.examples[:1]), observe(grammar.block, grammar.examples)
    for repeat in repeats(grammar.block):
        _add_graph(grammar, repeat, statement.story, everywhere)
    for name, (field, around) in grammar.fields.items():
        text = _about(name, grammar)
        if field["type"] == "word" and from_data:
            _add_letters(grammar, field, first, statement)
        if "count" in field:
            samples = [[values for values, _ in seen.get(name, [])] for seen in (first, everywhere)]
            _add(grammar, field, "properties", _sequence_properties(samples, text, statement, from_data))
        elif field["type"] == "int" and not (around and "graph" in around[-1]):
            values = [value for values, _ in first.get(name, []) for value in values]
            singly = rf"\w+ (?:integer|number) {re.escape(name)}\b|\b{re.escape(name)} is \w+"
            jointly = r"\bare (?:both |all )?\w+"
            stated = " ".join([*re.findall(singly, f"{text} {statement.story}"), *re.findall(jointly, text)])
            _add(grammar, field, "properties", facts.number_properties(values, stated))
        if "count" not in field and around and "graph" not in around[-1] and not around[-1].get("cases"):
            repeat = around[-1]
            samples = [
                [[row.get("$" + name, row[name]) for row in rows] for rows, _ in seen.get(repeat["name"], [])]
                for seen in (first, everywhere)
            ]
            bounds = [*field.get("low", ()), *field.get("high", ())]
            row = {each["name"] for each, _ in walk(repeat["block"])}
            is_free = not any(variables(bound) & row for bound in bounds)
            if properties := _sequence_properties(samples, text, statement, from_data and is_free):
                grammar.attempt(repeat, "columns", {**repeat.get("columns", {}), name: properties})


def unkept_promises(grammar: Grammar, statement: Statement) -> list[str]:
    """Sentences that restrict the input in a way that the grammar's rules do not."""
    elsewhere = [
        each for each in sentences(statement.story) if re.search("guaranteed|we guarantee", each, re.IGNORECASE)
    ]
    candidates = dict.fromkeys([*sentences(statement.about_input), *elsewhere])
    promises = [each for each in candidates if _PROMISE.search(_SIZE_OF.sub("", each)) and not _NO_PROMISE.search(each)]
    return [each for each in promises if not (_is_only_a_total(each, grammar) or _is_kept(each, grammar))]


def _is_only_a_total(sentence: str, grammar: Grammar) -> bool:
    """One sentence may promise a total that we keep, and something else besides."""
    return sentence in grammar.understood and all(map(_ABOUT_A_TOTAL.search, _PROMISE.findall(sentence)))


def _is_kept(sentence: str, grammar: Grammar) -> bool:
    if listing := re.search(r"∈ ?\\?\{(.*?)\}", sentence):
        alphabets = [set(field["alphabet"]) for field, _ in grammar.fields.values() if "alphabet" in field]
        return bool(alphabets) and all(alphabet <= set(listing[1]) for alphabet in alphabets)
    has_graph = any("graph" in repeat for repeat in repeats(grammar.block))
    if has_graph and _GRAPH.search(sentence):
        return not _BEYOND_OUR_GRAPHS.search(sentence.replace("undirected", ""))
    holders = [field.get("properties", ()) for field, _ in grammar.fields.values()]
    holders += [properties for repeat in repeats(grammar.block) for properties in repeat.get("columns", {}).values()]
    mentioned = [name for name in facts.KEYWORDS if facts.mentions(sentence, name)]
    kept = Counter(name for properties in holders for name in properties if name in mentioned)
    if kept:
        # "All values are different", said of two arrays, asks for more than that each is distinct in itself.
        names_one = any(_names(name, sentence) for name, (field, _) in grammar.fields.items() if "count" in field)
        return (kept["distinct"] <= 1 or names_one) and not re.search("merg|concatenat|result of", sentence)
    if any("balanced" in field for field, _ in grammar.fields.values()) and "bracket" in sentence:
        return True
    if any("starts" in field for field, _ in grammar.fields.values()) and re.search("leading|first digit", sentence):
        return True
    only_guarantees = len(_PROMISE.findall(sentence)) == 1 and "guarantee" in sentence.lower()
    is_bare_formula = bool(relations(sentence)) and len(re.findall(r"[a-z]{4,}", sentence.lower())) <= 4
    return only_guarantees and (is_bare_formula or _LETTERS.search(sentence) is not None)


def _names(name: str, sentence: str) -> bool:
    base = re.escape(name.partition("_")[0])
    return (
        re.search(rf"\b{base}_\w|\b{base}\b" if base != "a" else r"\ba_\w|(?:array|sequence) a\b", sentence) is not None
    )


def _about(name: str, grammar: Grammar) -> str:
    return " ".join(sentence for sentence in sentences(grammar.words.text) if _names(name, sentence))


def _add(grammar: Grammar, field: Item, key: str, rules: list[str]) -> None:
    for rule in rules:
        if rule not in field.get(key, ()):
            grammar.attempt(field, key, [rule])


def _sequence_properties(
    samples: list[list[list[object]]], text: str, statement: Statement, from_data: bool
) -> list[str]:
    first, everywhere = samples
    found = facts.sequence_properties(first, text, from_data=False)
    if from_data:
        found += facts.sequence_properties(everywhere, statement.story, from_data=True)
        found += facts.sequence_properties(first, statement.about_input, from_data=False) if len(first) > 2 else []
        is_permutation = all(sorted(each) == list(range(1, len(each) + 1)) for each in first)  # type: ignore[type-var]
        found += ["distinct"] if is_permutation and "permutation" in statement.story else []
    return [name for name in dict.fromkeys(found) if name != "descending" or "ascending" not in found]


def _add_letters(grammar: Grammar, field: Item, first: Seen, statement: Statement) -> None:
    by_example = [
        [word for words, _ in observe(grammar.block, [text]).get(field["name"], []) for word in words]
        for text in grammar.examples
    ]
    words = [word for words, _ in first.get(field["name"], []) for word in words]
    # Some sources made tests by mutation, so what only later tests have counts only if the statement has it too.
    used = {character for each in by_example for word in each for character in word}
    quoted = [each for each in re.findall(r"['\"](\S)['\"]", grammar.words.text) if each in used]
    named = [each for each in re.findall(r"(?<!\S)([^\sa-z\d])(?![^\s,.])", grammar.words.text) if each in used]
    listed = {
        word
        for each in by_example
        for word in each
        if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", grammar.words.text)
    }
    if set(words) <= listed and not field.get("high") and all(not word.isdecimal() for word in words):
        field["choices"] = sorted(word for word in listed if len(word) > 1 or word in words + quoted)
    is_enumerated = len(quoted) > 1 and set("".join(words)) <= set(quoted)
    alphabet = facts.alphabet_of(
        [*words, *named, *quoted], "" if is_enumerated else _about(field["name"], grammar) or grammar.words.text
    )
    field["alphabet"] = alphabet = facts.within_stated_range(alphabet, words, grammar.words.text)
    if (pair := facts.bracket_pair(words)) and re.search("(?:regular|correct|balanced) bracket", statement.about_input):
        field["balanced"] = pair
    if alphabet.isdecimal() and re.search("leading zero|first digit|integer", grammar.words.text):
        starts = "".join(sorted({word[0] for word in words}))
        if "0" not in starts and (len(alphabet) > 3 or re.search("leading zero|first digit", grammar.words.text)):
            field["starts"] = starts if "first digit" in grammar.words.text else alphabet.replace("0", "")


def _add_graph(grammar: Grammar, repeat: Item, story: str, seen: Seen) -> None:
    row = repeat["block"][0].get("fields", []) if len(repeat["block"]) == 1 and not repeat.get("cases") else []
    if len(row) < 2 or any(end["type"] != "int" or "count" in end for end in row[:2]) or not _GRAPH.search(story):
        return
    if any("graph" in other for other in repeats(grammar.block)) and not isinstance(repeat["count"], list):
        return  # Pairs of nodes after the edges are queries.
    ends = [end["name"] for end in row[:2]]
    pairs = [(each[ends[0]], each[ends[1]], scope) for rows, scope in seen.get(repeat["name"], [])[:1] for each in rows]
    earlier = [name for name, (field, _) in grammar.fields.items() if field["type"] == "int" and "count" not in field]
    for nodes in [name for name in earlier if pairs and name in pairs[0][2]]:
        highest = max(max(one, other) for one, other, _ in pairs)
        base = int(min(min(one, other) for one, other, _ in pairs) > 0)
        top = nodes if base else ["-", nodes, 1]
        is_stated = any(top in end.get("high", ()) for end in row[:2])
        if not is_stated and (any(end.get("high") for end in row[:2]) or highest != evaluate(top, pairs[0][2])):
            continue
        graph = {
            "ends": ends,
            "nodes": nodes,
            "base": base,
            "lower_first": ends[0] in str(row[1].get("low")) or "acyclic" in story or "rooted" in story,
            "simple": _SIMPLE.search(story) is not None,
            "connected": _CONNECTED.search(story) is not None,
        }
        is_tree = repeat["count"] == ["-", nodes, 1]
        for wanted in (
            {**graph, "simple": True, "connected": True} if is_tree else graph,
            {**graph, "connected": False},
        ):
            if grammar.attempt(repeat, "graph", wanted):
                for end in row[:2]:
                    end.update(low=[*end.get("low", ()), base], high=[*end.get("high", ()), top])
                return
