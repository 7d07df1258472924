import gzip
import json
import random
from dataclasses import replace

import pytest

from coffe_core.errors import InputError
from coffe_core.formats.predictions import read_predictions
from coffe_core.model.dataset import Dataset, Skipped
from coffe_core.model.info import DatasetInfo, Remark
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


def batch(request, *choices, status=200):
    body = {"choices": [{"message": {"content": text}, "finish_reason": finish} for text, finish in choices]}
    response = {"status_code": status, "body": body if choices else {"error": {"message": "overloaded"}}}
    return {"id": "batch_req_1", "custom_id": request, "response": response, "error": None}


QUESTION = f"### Question:\n{PROMPT}\n\n### Format: Read the inputs from stdin. ### Answer:\n\n"
PARTS = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": REPLIES[1]}]
FILES = {
    "coffe": json.dumps({PROMPT: [REPLIES, True]}),
    "coffe, indented": json.dumps({"\n" + PROMPT.replace("\n", "\r\n"): [REPLIES, True]}, indent=1),
    "coffe's solutions": json.dumps({PROMPT: [[reply, False] for reply in REPLIES]}),
    "evalplus": lines({"task_id": "Set/7", "solution": REPLIES[0]}, {"task_id": "Set/7", "completion": REPLIES[1]}),
    "a number as pandas writes it": lines(*({"task_id": 7.0, "completion": each, "model": "m"} for each in REPLIES)),
    "a bare number": lines(*({"task_id": 7, "completion": reply} for reply in REPLIES)),
    "livecodebench": json.dumps([{"question_id": "Set/7", "output_list": REPLIES, "code_list": ["a", "b"]}], indent=1),
    "livecodebench's code": json.dumps([{"question_id": "Set/7", "code_list": REPLIES}]),
    "classeval": json.dumps([{"task_id": "Set/7", "solution_code": "the answer", "predict": REPLIES}]),
    "evalscope": lines(evalscope(QUESTION, REPLIES[0]), evalscope([{"type": "text", "text": QUESTION}], PARTS)),
    "evalscope, another template": lines(*(evalscope(f"Complete this:\n{PROMPT}", reply) for reply in REPLIES)),
    "evalscope with an id": lines(*({"task_id": "Set/7", **evalscope("Go.", reply)} for reply in REPLIES)),
    "evalscope with metadata": lines(
        *({"index": 0, "metadata": {"task_id": 7}, **evalscope("Go.", each)} for each in REPLIES)
    ),
    "apps": json.dumps({"7": REPLIES}),
    "lm-evaluation-harness": lines(
        *({"doc_id": 0, "doc": {"task_id": "Set/7"}, "resps": [REPLIES], "filter": name} for name in "ab")
    ),
    "taco": json.dumps(
        [{"task_id": 8, "prompt": f"\nQUESTION:\n{PROMPT}\nUse Call-Based format\nANSWER:\n", "output": REPLIES}]
    ),
    "taco by id": json.dumps([{"task_id": 7, "prompt": "Go.", "output": REPLIES}]),
    "evalplus's results": json.dumps({"hash": "0", "eval": {"Set/7": [{"solution": each} for each in REPLIES]}}),
    "evalperf's results": json.dumps(
        {"eval": {"Set/7": {"ref": [{"solution": "x"}], "results": [{"solution": each} for each in REPLIES]}}}
    ),
    "openai batch": lines(batch("Set/7", *((reply, "stop") for reply in REPLIES))),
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
    def read(content, name="model.json", dataset=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_predictions(tmp_path / name, dataset=dataset)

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
        (lines({"task_id": "a", "answer": "x"}), "fields task_id, answer.*COFFE.*list of lists"),
        (lines({"solution": "x"}), "names no task"),
        (lines({"task_id": "a", "solution": 5}), "must be text"),
        (lines({"messages": [], "model_output": {}}), "not a usable record of evalscope"),
        ('{"a prompt": "code"}', "no prediction format"),
        ('{"a prompt": [["one reply", "another"]]}', "no prediction format"),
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


def dataset_of(*ids, **info):
    items = [Task(id=name, kind=Kind.STDIN, prompt=f"Solve {name}.") if name else Skipped("x", "y") for name in ids]
    return Dataset(DatasetInfo(name="set", **info), lambda: items)


@pytest.fixture
def matched(read):
    def matched(content, dataset):
        predictions = read(content, dataset=dataset)
        return {task.id: "".join(predictions.replies(task)) for task in dataset.tasks()}

    return matched


def lists(texts):
    return json.dumps([[text] for text in texts])


SHUFFLED = dataset_of("S/10", "S/0", "S/2")
WITH_A_GAP = dataset_of("S/0", "S/2", left_out=(Remark(task="S/1", kind="task", reason="wrong"),))


@pytest.mark.parametrize(
    ("texts", "dataset", "expected"),
    [
        ("abc", SHUFFLED, {"S/0": "a", "S/2": "b", "S/10": "c"}),
        ("abc", SHUFFLED.select(limit=1), {"S/10": "c"}),
        ("abc", SHUFFLED.select(["S/2"]), {"S/2": "b"}),
        ("ab", SHUFFLED.select(["S/2"]), {"S/2": "b"}),
        ("abc", dataset_of("z", None, "y"), {"z": "a", "y": "c"}),
        ("abc", WITH_A_GAP, {"S/0": "a", "S/2": "c"}),
    ],
)
def test_a_position_is_one_in_the_whole_dataset(matched, texts, dataset, expected):
    assert matched(lists(texts), dataset) == expected


@pytest.mark.parametrize(
    ("texts", "dataset"),
    [("ab", SHUFFLED), ("abcd", SHUFFLED), ("abcd", SHUFFLED.select(limit=1)), ("a", SHUFFLED.select(["S/2"]))],
)
def test_a_list_that_cannot_fit_is_refused(matched, texts, dataset):
    with pytest.raises(InputError, match=f"names {len(texts)} tasks only by their order, and set has 3"):
        matched(lists(texts), dataset)


def test_evalscopes_index_serves_only_where_no_request_holds_a_prompt(matched):
    def rows(*questions):
        return lines(*({"index": index, **evalscope(text, "ab"[index])} for index, text in enumerate(questions)))

    assert matched(rows("Do x.", "Do y."), dataset_of("x", "y")) == {"x": "a", "y": "b"}
    assert matched(rows("Solve y.", "Do z."), dataset_of("x", "y").select(["x"])) == {"x": ""}
    with pytest.raises(InputError, match="several indexes"):
        matched(rows("Do x.", "Do x."), dataset_of("x", "y"))


def test_an_exact_id_wins_over_one_in_another_letter_case(matched):
    content = lines(*({"task_id": name, "solution": name} for name in ("a", "B", "b")))
    dataset = dataset_of("A", "a", "b")
    assert matched(content, dataset) == {"A": "", "a": "a", "b": "Bb"}
    assert matched(content, dataset.select(limit=1)) == {"A": ""}
    assert [task.id for task in dataset.select(["a", "B"]).tasks()] == ["a", "b"]
    with pytest.raises(InputError, match="fits both aB and Ab"):
        matched(lines({"task_id": "ab", "solution": "x"}), dataset_of("aB", "Ab").select(limit=1))
    with pytest.raises(InputError, match="fits Ab and aB"):
        list(dataset_of("aB", "Ab").select(["ab"]).tasks())


def test_a_bare_number_is_never_judged_against_an_unnamed_split(matched):
    codes, both = '{"0": "a"}', dataset_of("APPS/train/0", "APPS/test/0")
    with pytest.raises(InputError, match="both APPS/train/0 and APPS/test/0"):
        matched(codes, both.select(limit=1))
    only_one_is_here = replace(dataset_of("APPS/train/0"), splits=("apps-train", "apps-test"))
    for content in (codes, lists("a")):
        with pytest.raises(InputError, match="apps-train or apps-test"):
            matched(content, only_one_is_here)
    assert matched(codes, both.select(["APPS/test/0"])) == {"APPS/test/0": "a"}
    assert matched(codes, replace(only_one_is_here, splits=("apps-train",))) == {"APPS/train/0": "a"}


def test_a_failed_request_is_no_sample_and_an_unanswered_one_is_empty(read, capsys):
    rows = [
        batch("Set/7#0", ("a", "stop")),
        batch("Set/7#1", status=500),
        batch("Set/7-2", ("half", "error")),
        batch("Set/7_3", ("", "length")),
        {"custom_id": "Set/7#4", "response": None, "error": {"code": "batch_expired"}},
    ]
    assert read(lines(*rows)).replies(TASK) == ["a", ""]
    assert "3 requests" in capsys.readouterr().err


def test_a_requests_id_is_a_tasks_own_before_it_is_a_numbered_sample(matched):
    content = lines(batch("t_1", ("a", "stop")), batch("t_2", ("b", "stop")))
    assert matched(content, dataset_of("t", "t_1")) == {"t": "b", "t_1": "a"}


@pytest.mark.parametrize(
    ("document", "verdicts"),
    [
        ([{"question_id": "Set/7", "output_list": REPLIES, "graded_list": [True, False]}], [True, False]),
        ({"eval": {"Set/7": [{"solution": "", "base_status": "pass", "plus_status": "fail"}]}}, [False]),
        ({"eval": {"Set/7": {"results": [{"solution": "", "pass": True}]}}}, [True]),
        ({"7": REPLIES}, [None, None]),
    ],
)
def test_official_verdicts(read, document, verdicts):
    assert read(json.dumps(document)).official_verdicts(TASK) == verdicts
