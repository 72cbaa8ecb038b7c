import codecs
import json

import pytest

from pullwright.core.errors import UsageError
from pullwright.evals.reading import read_records
from pullwright.evals.tasks import Case, Prediction, Task

ONE = {
    "repo": "acme/calc",
    "instance_id": "acme__calc-1",
    "base_commit": "a" * 40,
    "patch": "-a\r\n+b\r\n",
    "test_patch": "",
    "problem_statement": "Größe\u2028is wrong",
    "hints_text": "",
    "created_at": "2024-01-01T00:00:00Z",
    "version": "1.0",
    "FAIL_TO_PASS": '["test_a"]',
    "PASS_TO_PASS": "[]",
    "environment_setup_commit": "b" * 40,
}
TWO = ONE | {"instance_id": "acme__calc-2", "FAIL_TO_PASS": ["test_a"], "created_at": 1704067200000}
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in (ONE, TWO))


def read(tmp_path, content, kind=Task):
    (path := tmp_path / "tasks.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_records(path, kind.model_validate)


@pytest.mark.parametrize(
    "content",
    [
        LINES.strip(),
        codecs.BOM_UTF8 + LINES.replace("\n", "\r\n\r\n").encode(),
        LINES.encode("utf-16"),
        LINES.replace("\n", "\n\ufeff"),
        json.dumps([ONE, TWO]),
        json.dumps([ONE, TWO], indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(ONE, indent=2) + json.dumps(TWO, indent=2),
        json.dumps({each["instance_id"]: each for each in (ONE, TWO)}),
    ],
    ids=range(8),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    tasks = read(tmp_path, content)
    assert [each.instance_id for each in tasks] == ["acme__calc-1", "acme__calc-2"]
    same = {(each.patch, each.problem_statement, each.fail_to_pass) for each in tasks}
    assert same == {("-a\r\n+b\r\n", "Größe\u2028is wrong", ("test_a",))}


def test_a_task_is_written_as_swe_bench_has_it(tmp_path):
    assert json.loads(read(tmp_path, LINES)[0].line()) == ONE | {"version": "", "environment_setup_commit": "a" * 40}
    assert read(tmp_path, '{"a-1": {"model_patch": null}}', Prediction) == [
        Prediction(instance_id="a-1", model_patch="")
    ]


def test_each_malformed_line_is_named(tmp_path):
    records = [
        ONE,
        ONE,
        TWO | {"base_commit": "--upload-pack=x"},
        TWO | {"FAIL_TO_PASS": "test_a"},
        {"instance_id": "x"},
        TWO | {"config": "[checks"},
        TWO | {"patch": "\ud800"},
        3,
    ]
    with pytest.raises(UsageError) as caught:
        read(tmp_path, '\n{"instance_id": "cut\n' + "\n".join(map(json.dumps, records)))
    faults = [line.partition(", ")[2] for line in str(caught.value).splitlines()[:-1]]
    starts = [
        "line 2: it is not valid JSON",
        "line 4: the instance_id acme__calc-1 is on line 3 too",
        "line 5: base_commit: give a commit's hash",
        "line 6: FAIL_TO_PASS: give a list",
        "line 7: repo: Field required",
        "line 8: config is not valid TOML",
        "line 9: it holds half of a surrogate pair",
        "line 10: it is not a JSON object",
    ]
    assert [fault[: len(start)] for fault, start in zip(faults, starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        ("\n", Task, "holds no record"),
        (b"PAR1\0\0", Task, "is not text"),
        (LINES.encode("cp1252", "ignore"), Task, "line 1: a character is not UTF-8"),
        (json.dumps([ONE, TWO])[:-1], Task, "not closed"),
        (json.dumps([ONE, TWO], indent=1).replace('"1.0"', "1.0.", 1), Task, "line 11: it is not valid JSON"),
        ("[" * 100_000, Task, "not valid JSON"),
        (json.dumps(ONE), Case, "line 1: findings: Field required"),
        (json.dumps(ONE | {"findings": [], "patch": ""}), Case, "either `patch` or `head_commit`"),
        (json.dumps(ONE | {"findings": [{"path": "a", "line": 0}]}), Case, "findings.0.line"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, content, kind, words):
    with pytest.raises(UsageError, match=words):
        read(tmp_path, content, kind)
