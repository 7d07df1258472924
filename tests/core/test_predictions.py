import gzip
import json
import random

import pytest

from coffe_core.errors import InputError
from coffe_core.formats.predictions import read_predictions
from coffe_core.model.tasks import Kind, Task, id_from_prompt

PROMPT = 'def f(x):\n    """Double x.\n    >>> f(1)\n    2\n    """\n'
TASK = Task(id="Set/7", kind=Kind.FUNCTION, prompt=PROMPT, entry_point="f")
OTHER = Task(id="Set/8", kind=Kind.FUNCTION, prompt=PROMPT.replace("Double", "Halve"), entry_point="f")
REPLIES = ["first é\u2028", "second"]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def evalscope(message, content):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": message}]
    return {"messages": asked, "model_output": {"choices": [{"message": {"content": content}}]}}


QUESTION = f"### Question:\n{PROMPT}\n\n### Format: Read the inputs from stdin. ### Answer:\n\n"
PARTS = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": REPLIES[1]}]
FILES = {
    "coffe": json.dumps({PROMPT: [REPLIES, True]}),
    "coffe, indented": json.dumps({"\n" + PROMPT.replace("\n", "\r\n"): [REPLIES, True]}, indent=1),
    "coffe's solutions": json.dumps({PROMPT: [[reply, False] for reply in REPLIES]}),
    "evalplus": lines({"task_id": "Set/7", "solution": REPLIES[0]}, {"task_id": "SET/7", "completion": REPLIES[1]}),
    "a number as pandas writes it": lines(*({"task_id": 7.0, "completion": each, "model": "m"} for each in REPLIES)),
    "a bare number": lines(*({"task_id": 7, "completion": reply} for reply in REPLIES)),
    "livecodebench": json.dumps([{"question_id": "Set/7", "output_list": REPLIES, "code_list": ["a", "b"]}], indent=1),
    "livecodebench's code": json.dumps([{"question_id": "Set/7", "code_list": REPLIES}]),
    "classeval": json.dumps([{"task_id": "Set/7", "solution_code": "the answer", "predict": REPLIES}]),
    "evalscope": lines(evalscope(QUESTION, REPLIES[0]), evalscope([{"type": "text", "text": QUESTION}], PARTS)),
    "evalscope, another template": lines(*(evalscope(f"Complete this:\n{PROMPT}", reply) for reply in REPLIES)),
    "evalscope with an id": lines(*({"task_id": "Set/7", **evalscope("Go.", reply)} for reply in REPLIES)),
    "codet, an import moved": lines({"prompt": 'def f(x):\n    import os\n    """Double x."""', "samples": REPLIES}),
    "codet": lines({"prompt": 'import os\ndef f(x):\n    """Double x.\n    """\n', "samples": REPLIES}),
}
SAVED = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf and blank lines": lambda text: ("\n" + text + "\n").replace("\n", "\r\n\r\n").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="model.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_predictions(tmp_path / name)

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_however_it_was_saved(read, name, saved):
    predictions = read(SAVED[saved](FILES[name]))
    assert predictions.replies(OTHER) == []
    assert len(predictions.unmatched()) == 1
    assert predictions.replies(TASK) == REPLIES
    assert predictions.unmatched() == []


@pytest.mark.parametrize(
    ("file", "model"), [("Llama3.1_405B.json", "Llama3.1_405B"), ("a.b.jsonl.gz", "a.b"), ("\udce9.json", "\\udce9")]
)
def test_the_model_is_named_after_the_file(read, file, model):
    assert read(FILES["coffe"], file).name == model


@pytest.mark.parametrize(
    ("value", "replies"),
    [
        (["one", True], ["one"]),
        ([["rate limit"], False], [""]),
        ([[-1, False]], [""]),
        ([[None], True], [""]),
        ([], []),
    ],
)
def test_coffe_entries(read, value, replies):
    assert read(json.dumps({PROMPT: value})).replies(TASK) == replies


def test_a_prompt_still_matches_after_a_patch_has_reworded_it(read):
    assert read(FILES["coffe"]).replies(TASK.replace(id=id_from_prompt(PROMPT), prompt="Mended.")) == REPLIES


def test_a_question_does_not_match_a_longer_one_that_starts_alike(read):
    assert read(FILES["evalscope"]).replies(TASK.replace(prompt=PROMPT + "But now x is huge.")) == []


def test_a_number_that_fits_two_tasks_is_refused(read):
    predictions = read(FILES["a bare number"])
    predictions.replies(TASK)
    with pytest.raises(InputError, match="both Set/7 and Other/7"):
        predictions.replies(TASK.replace(id="Other/7"))


def test_a_message_that_holds_two_prompts_is_refused(read):
    predictions = read(lines(evalscope(f"An example:\n{OTHER.prompt}\nNow:\n{PROMPT}", "reply")))
    predictions.replies(TASK)
    assert predictions.replies(TASK.replace(id="Set/70")) == ["reply"]
    with pytest.raises(InputError, match="both Set/7 and Set/8"):
        predictions.replies(OTHER)


def test_two_models_in_a_file_are_a_pool_but_not_one_model(read, tmp_path):
    assert read(lines(*({"task_id": 7, "solution": name, "model": name} for name in "AAB"))).replies(TASK) == [*"AAB"]
    with pytest.raises(InputError, match=r"line 3.*model B.*from A"):
        read_predictions(tmp_path / "model.json", one_model=True)


def test_a_task_listed_twice_in_one_object_keeps_both_entries(read):
    entry = json.dumps(PROMPT)
    assert read(f'{{{entry}: [["a"], true], {entry}: [["b"], true]}}').replies(TASK) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("[]", "holds no predictions"),
        ("7", "no prediction format"),
        ("task_id,solution\n1,pass\n", "not valid JSON"),
        (FILES["evalplus"][:-9], "line 2.*truncated"),
        (FILES["coffe"][:-9], "truncated"),
        (FILES["evalplus"] + "oops\n" + FILES["evalplus"], "line 3"),
        (lines({"task_id": "a", "answer": "x"}), "has no prediction"),
        (lines({"solution": "x"}), "names no task"),
        (lines({"task_id": "a", "solution": 5}), "must be text"),
        (lines({"messages": [], "model_output": {}}), "not an evalscope record"),
        ('{"a prompt": "code"}', r"not \[replies, is_valid\]"),
        ('{"a prompt": [["one reply", "another"]]}', r"not \[replies, is_valid\]"),
        (gzip.compress(FILES["coffe"].encode())[:-12], "truncated or damaged gzip"),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=f"model.json.*{message}"):
        read(content)


def test_fuzz_damaged_bytes_are_read_or_refused(read):
    rng, refused = random.Random(0), 0
    for _ in range(600):
        data = bytearray(rng.choice(list(SAVED.values()))(rng.choice(list(FILES.values()))))
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 9])] = rng.choice([b"", b'"', b"[", b"}", b"\xff", b"\\ud800", b"\n"])
        try:
            assert all(isinstance(reply.encode(), bytes) for reply in read(bytes(data)).replies(TASK))
        except InputError:
            refused += 1
    assert 100 < refused < 600


def test_fuzz_values_of_the_wrong_type_are_read_or_refused(read):
    rng, refused = random.Random(0), 0

    def mutated(value):
        if rng.random() < 0.12:
            return rng.choice([None, 1, 1.5, True, "x", [], {}, [[]], [{}], {"a": 1}])
        if isinstance(value, dict):
            return {key: mutated(item) for key, item in value.items()}
        return [mutated(item) for item in value] if isinstance(value, list) else value

    documents = [json.JSONDecoder().raw_decode(text)[0] for text in FILES.values()]
    for _ in range(600):
        try:
            assert all(
                isinstance(reply, str) for reply in read(json.dumps(mutated(rng.choice(documents)))).replies(TASK)
            )
        except InputError:
            refused += 1
    assert 50 < refused < 600
