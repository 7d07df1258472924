"""The specification of a program's input."""

import copy
import re

from coffe_core.inputs.harnesses.expressions import evaluate, variables
from coffe_core.inputs.harnesses.reader import Reader
from coffe_core.inputs.harnesses.tree import Block, Container, Line, Number, Repeat, Samples, leaf, own_fields, repeats
from coffe_core.inputs.inference import bounds, limits, promises, wording
from coffe_core.inputs.inference.draft import Draft, first_draft
from coffe_core.inputs.inference.layouts import counts
from coffe_core.inputs.inference.naming import confirmations
from coffe_core.inputs.inference.result import Inference
from coffe_core.inputs.inference.statement import Statement, sentences
from coffe_core.inputs.inference.usage import usage
from coffe_core.inputs.inference.words import add_alphabets
from coffe_core.inputs.rendering import formula, render
from coffe_core.model.tasks import Task

_MAX_EXAMPLES = 20
_MAX_EXAMPLE_CHARACTERS = 4000
_MAX_DESCRIPTION = 8000
_FEW_TESTS = 6
_ACROSS_CASES = re.compile(r"(?:over|across|among|in|for) all (?:the )?(?:test|case|quer)|(?:sum|total) ")
_CONDITIONAL = re.compile(r"\b(?:if|when|unless|otherwise|subtask|points|type|either|or)\b|%", re.IGNORECASE)


def infer_stdin(task: Task) -> Inference:
    small = (case.input.get() for case in task.tests if case.input.size <= _MAX_EXAMPLE_CHARACTERS)
    examples = [text for text, _ in zip(filter(str.strip, small), range(_MAX_EXAMPLES), strict=False)]
    statement, used = Statement(task.prompt), usage(task)
    if len(statement.about_input) > _MAX_DESCRIPTION:
        return Inference(obstacles=(f"the description of the input is longer than {_MAX_DESCRIPTION:,} characters",))
    # Sources with many tests often made them by mutation, which breaks the layout of most.
    shown = " ".join(task.prompt.split())
    is_trusted = [len(task.tests) <= _FEW_TESTS or f" {' '.join(text.split())} " in shown for text in examples]
    trusted = [text for at, text in enumerate(examples[:_FEW_TESTS]) if is_trusted[at] or not at]
    draft = first_draft(statement, examples, trusted, used.loops) if examples else None
    if draft is None or 2 * len(draft.examples) < len(examples) == len(task.tests):
        return Inference(obstacles=("no layout that we can learn reads the correctness inputs",))
    stated = copy.deepcopy(draft)
    _add_rules(stated, statement, guess=False)
    unkept = _add_rules(draft, statement, guess=True)
    spellings = {name.lower(): name for name in draft.names}
    for assertion in used.assertions[:_MAX_EXAMPLES]:
        renamed = re.sub(r"\w+", lambda word: spellings.get(word[0], word[0]), Statement(assertion).text)
        if all(len(each.names) == 1 for each in bounds.relations(renamed)):  # Others are as often about its own work.
            limits.add_formulas(draft, renamed)
    unkept += _unread_bounds(draft)
    # A list of constraints is complete, so then the story's words promise nothing.
    promises.add_shared_traits(draft, "" if statement.section("constraint") else statement.story[:_MAX_DESCRIPTION])
    unkept += [f"the form of {name}" for name in add_alphabets(draft)]
    unbounded = limits.close_ranges(draft)
    unkept += _add_blank_lines(draft)
    if len(draft.trusted) < len(trusted):
        unkept.append("a layout that reads all the examples")
    # Fresh inputs could break a promise that nothing here checks, and nobody would know.
    safe = _sample_cases(draft, unkept) if unkept else draft.body
    # A layout that leaves a bound with no field, or a line with no count, may be an accident of a few examples.
    is_doubtful = None in counts(stated.body) or any(each.startswith("a bound on") for each in unkept)
    is_sure = len(draft.trusted) == len(trusted) and not (unkept and is_doubtful)
    return Inference(
        stated=render(stated.body) if is_sure else None,
        safe=render(safe) if safe else None,
        obstacles=tuple(f"the statement gives no bound that we can read for {name}" for name in unbounded),
        unread=tuple(promise[:200] for promise in dict.fromkeys(unkept)),
        nearest=render(draft.body),
    )


def _add_rules(draft: Draft, statement: Statement, guess: bool) -> list[str]:
    """Returns what the statement asks for and the rules do not say. Without `guess`, only certain rules are added."""
    described, story = sentences(statement.about_input), statement.story[:_MAX_DESCRIPTION]
    constraints = set(sentences(statement.section("constraint")))
    plain = [part for part in described if guess or not _CONDITIONAL.search(part.replace("or equal", ""))]
    unkept = [missed for part in plain for missed in limits.add_formulas(draft, part)]
    unused = limits.add_phrases(draft, [(part, each) for part in plain for each in bounds.phrases(part)], guess)
    promises.add_graphs(draft, story, guess)
    promised = wording.promises_in(story) if guess else []
    if guess and statement.section("input"):
        promised += [part for part in described if wording.is_a_bare_claim(part) and not draft.named_in(part)]
    elsewhere = [part for part in promised if part not in described]
    nearby = list(draft.fields)
    for part in [*plain, *elsewhere]:
        nearby = _nearby(draft, part, nearby, part in constraints or part in elsewhere)
        is_kept = promises.keep(draft, part, nearby, guess, part in constraints or part in promised)
        if not is_kept or (part in unused and re.search(r"at most \d|exceed|more than \d|guarantee|assume", part)):
            unkept.append(part)
    graphs = [rule for item in repeats(draft.body) for rule in item.rules if rule.nodes]
    if graphs and not any(rule.wants("simple") for rule in graphs):
        unkept += filter(promises.AT_MOST_ALL_PAIRS.search, described)
    return unkept


def _nearby(draft: Draft, sentence: str, before: list[str], stands_alone: bool) -> list[str]:
    """The fields that the description has reached: those of the last line that it named, and unnamed ones after it."""
    names, named = list(draft.fields), draft.named_in(sentence)
    if stands_alone or not named:
        return names if stands_alone else before
    start = end = names.index(named[-1])
    while end + 1 < len(names) and names[end + 1] not in draft.names.values():
        end += 1
    around = draft.fields[names[start]][1]
    row = own_fields(around[-1].body) if around and not around[-1].is_cases else []
    counted = [
        name
        for name, (entry, loops) in draft.fields.items()
        if any(
            named[-1] in span.names
            for span in (entry.type.span, *(item.times for item in loops[-1:] if not item.is_cases))
        )
    ]
    return [name for name in names if name in {*names[start : end + 1], *(entry.name for entry in row), *counted}]


def _unread_bounds(draft: Draft) -> list[str]:
    """Bounds that the statement has and no field got."""
    words = draft.words
    lone = {name for each in words.relations if len(each.names) == 1 and not each.is_equation for name in each.names}
    unplaced = [
        name for name in words.names if name in lone - draft.names.keys() and f"length {name}" not in words.text
    ]
    missed = [f"a bound on {name}" for name in unplaced if len(draft.names) < len(draft.fields)]
    for stated, name in draft.names.items():
        node = leaf(draft.fields[name][0].type)
        if node.span.high is None and re.search(rf"\b{re.escape(stated)}\|? ?[≤<]", words.text):
            missed.append(f"the upper bound on {stated}")
        if isinstance(node, Number) and node.is_real:
            node.decimals = max(map(len, re.findall(r"\.(\d+)", " ".join(draft.examples))), default=1)
    lists = [name for name, (entry, _) in draft.fields.items() if isinstance(entry.type, Container)]
    missed += [f"a bound on the length of {name}" for name in lists if draft.fields[name][0].type.span.high is None]
    cases = variables(*(item.times.low for item in repeats(draft.body) if item.is_cases))
    for count, grade in confirmations(draft.body, {name: stated for stated, name in draft.names.items()}, words.text):
        if not grade and any(
            set(draft.values(name, draft.examples)) in ({1}, {2}) for name in variables(count) - cases
        ):
            missed.append(f"a bound on the layout: the examples are too small to show what {formula(count)} counts")
    return missed


def _add_blank_lines(draft: Draft) -> list[str]:
    lines, last = [line.strip() for line in draft.trusted[0].strip().splitlines()], draft.body[-1]
    if "" in lines and isinstance(last, Repeat) and not lines[1] and str(lines.count("")) == lines[0]:
        last.body.insert(0, Line([]))
    elif "" in lines and re.search("(?:blank|empty) line", draft.words.text):
        return ["the blank lines in all the places that the statement gives"]
    return []


def _sample_cases(draft: Draft, unkept: list[str]) -> Block | None:
    """Many cases from the first example: valid whatever else the statement promises about a case."""
    head, cases = draft.body[0], draft.body[-1]
    if not (isinstance(head, Line) and isinstance(cases, Repeat) and cases.is_cases and len(draft.body) == 2):
        return None
    if any(_ACROSS_CASES.search(each) and not limits.add_totals(draft, each) for each in unkept):
        return None
    reader, texts, count = Reader(draft.trusted[0]), [], head.fields[0].type
    reader.at = 1
    for position in range(int(reader.lines[0][0])):
        start, scope = reader.at, {head.fields[0].name: int(reader.lines[0][0]), "index": position}
        reader.read_block(cases.body, scope)
        texts.append("\n" * (cases.body[0] == Line([])) + "\n".join(map(" ".join, reader.lines[start : reader.at])))
        for total in cases.totals:
            count.span = count.span.within(high=evaluate(total.limit, scope) // max(1, evaluate(total.term, scope)))
    return [head, Repeat(cases.times, [Samples(tuple(dict.fromkeys(texts)))], is_cases=True)]
