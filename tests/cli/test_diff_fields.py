"""diff never says EQUAL of calls that can compute differently. Each field of real records is
changed in turn, and diff has to notice it and name it, unless the field is on the lists below."""

import copy
import json
import random
import re

import pytest

from support import CORPUS, DATA, SAMPLES, dump, plan, report, run, unpack

# The fields of a record's text that do not count, by a pattern of their path.
IGNORED_IN_TEXT = {
    r"(^|\.)(handle|deviceProp)\.": "They describe the machine, which is compared by itself.",
    r"\.seed$": "A seed is data, as the contents of a tensor are.",
    r"\.uid$": "A uid only names a tensor. The wiring counts, and the JSON cases change that.",
    r"^executionPlan\..*\.(nbDims|opgraph mode)$": "They follow from other fields.",
    r"\.(numerical|behavior)Notes\.": "They describe the engine, and follow from its number.",
}
# The same for the JSON of a graph.
IGNORED_IN_JSON = {
    r"^\.(cudnnVersion|schemaVersion|cudaDeviceVersion|smVersion)": "They describe the machine.",
    r"\.(name|uid)$": "A uid only names a tensor.",
    r"^\.engine\.(smVersion|numericalNotes|behaviorNotes)": "They follow from the engine.",
    r"\.nodes\.seed$": "A seed is data, as the contents of a tensor are.",
}
FIELD = re.compile(r"i!( +)([^:\n]*): type=([^;\n]*)(?::|; val=(.*);)$")
STATUS_RECORD = re.compile(r".*\n(i! {5}.*\n)*?i! {5}status: ")
JSON_LINE = re.compile(r"^(i! +\w*: type=\w+; val=)(\{.*\})(;)$", re.MULTILINE)


def changed_text(value, rng):
    """Another value of the same form, or None."""
    if match := re.fullmatch(r"(\w+) \((\d+)\)", value):
        return f"{match[1]}_CHANGED ({int(match[2]) ^ 1})"
    if value in ("true", "false"):
        return "false" if value == "true" else "true"
    if re.fullmatch(r"-?\d+", value):
        return str(int(value) + rng.randint(1, 3))
    if re.fullmatch(r"-?\d{1,9}\.\d+(e-\d+)?|\de-\d+", value):
        return f"{float(value) * 2 + 0.25:f}"
    numbers = list(re.finditer(r"\d+", value)) if re.fullmatch(r"\[[\d,/]+\]", value) else []
    if numbers:
        number = rng.choice(numbers)
        return value[: number.start()] + str(int(number[0]) + 1) + value[number.end() :]
    return None


def text_changes(text, rng):
    """The path of each field in a call's first record, and the text with that field changed."""
    lines, path, uids = text.split("\n"), [], set()
    repeated_below = None
    for number, line in enumerate(lines[1:], 1):
        if line.startswith("i! Time"):
            return
        if not (match := FIELD.match(line)):
            continue
        depth = len(match[1]) // 4
        path[depth - 1 :] = [match[2]]
        if repeated_below is not None and depth > repeated_below:
            continue
        repeated_below = None
        # A graph prints a tensor again for every operation that uses it.
        if match[3] == "CUDNN_BACKEND_TENSOR_DESCRIPTOR" and match[4] is None:
            uid = re.search(r" uid: .*", "\n".join(lines[number:]))[0]
            repeated_below = depth if uid in uids else None
            uids.add(uid)
        if match[4] is not None and (value := changed_text(match[4], rng)) is not None:
            line = line[: match.start(4)] + value + ";"
            yield ".".join(path), "\n".join([*lines[:number], line, *lines[number + 1 :]])


def leaves(value, place=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*place, key))
    else:
        yield place, value


def changed_leaf(value, others, rng):
    """Another value; for a name, one that the same key has elsewhere, so that it is valid."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1 if abs(value) < 1e6 else value // 2
    if value in ("CUDNN_DATA_FLOAT", "CUDNN_DATA_HALF"):
        return "CUDNN_DATA_BFLOAT16"
    if isinstance(value, str) and (choices := sorted(others - {value})):
        return rng.choice(choices)
    return None


def json_changes(text, rng):
    match = JSON_LINE.search(text)
    document = json.loads(match[2])
    found = [
        (place, "".join(f".{key}" for key in place if isinstance(key, str)), value)
        for place, value in leaves(document)
    ]
    for place, path, value in found:
        others = {other for _, name, other in found if name == path and isinstance(other, str)}
        if (new := changed_leaf(value, others, rng)) is None or path.endswith(".operation"):
            continue
        changed = owner = copy.deepcopy(document)
        for key in place[:-1]:
            owner = owner[key]
        owner[place[-1]] = new
        printed = json.dumps(changed, separators=(",", ":"))
        yield path, text[: match.start(2)] + printed + text[match.end(2) :]


def without_values_in_the_tree(text):
    """The text tree repeats the by-value scalars of the JSON, and corrects them."""
    return re.sub(r"(?m)^i! +value: type=.*\n", "", text)


def calls_of(log):
    """The text of one computing call of each function and operation, with its own record first."""
    seen = set()
    for operation in plan(log)["operations"]:
        if (key := (operation["function"], operation["kind"])) not in seen:
            seen.add(key)
            text = run("dump", "--raw", "--calls", operation["call"], log).stdout
            headers = list(re.finditer(r"(?m)^I! CuDNN .* function (\w+)\(", text))
            function = operation["function"]
            logged = [function, "cudnnCTCLossInternal" if "CTC" in function else None]
            starts = [match.start() for match in headers if match[1] in logged]
            own = [start for start in starts if not STATUS_RECORD.match(text, start)]
            yield text[own[-1] :]


def names_the_difference(result):
    """With both values: a choice, a named field, or an operation of another kind."""
    entries = result["changed"] + [entry["nearest"] for entry in result["only_in"]]
    for entry in filter(None, entries):
        fields = entry["fields"]
        if any(field["values"][0] == field["values"][1] for field in fields):
            return False
        if not fields and set(entry["differences"]) & {"parameters", "alignment"}:
            return False
    return True


def unnoticed(original, changes, ignored, folder, rng, most):
    """The paths whose change diff overlooks, or does not name. Each path is tried `most` times."""
    (folder / "a.log").write_text(original)
    by_path = {}
    for path, text in changes:
        if not any(re.search(pattern, path) for pattern in ignored):
            by_path.setdefault(path, []).append(text)
    assert by_path
    missed = set()
    for path, texts in by_path.items():
        for text in rng.sample(texts, min(most, len(texts))):
            (folder / "b.log").write_text(text)
            result = report("diff", folder / "a.log", folder / "b.log")
            if result["equal"] or not names_the_difference(result):
                missed.add(path)
    return missed


def check_every_field(log, folder):
    rng = random.Random(log.name)
    missed = set()
    for text in calls_of(log):
        # A legacy call can have a JSON record too, which only repeats its arguments.
        if " function cudnnBackend" in text[:80] and JSON_LINE.search(text):
            text = without_values_in_the_tree(text)
            missed |= unnoticed(text, json_changes(text, rng), IGNORED_IN_JSON, folder, rng, 2)
        else:
            missed |= unnoticed(text, text_changes(text, rng), IGNORED_IN_TEXT, folder, rng, 1)
    assert not missed, " ".join(sorted(missed))


@pytest.mark.parametrize(
    "log",
    [
        SAMPLES / "convolution_graph.log",
        SAMPLES / "half_bwd_filter_algo1-v7605.log",
        CORPUS / "h100/operations-919.log.zst",
        DATA / "diff-fused-a.log.zst",
        DATA / "diff-scale-a.log.zst",
        CORPUS / "graphs/layernorm_training.log.zst",
        CORPUS / "graphs/resample_max_pooling_nhwc_training.log.zst",
        CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst",
    ],
    ids=lambda log: log.name,
)
def test_every_field_counts(log, tmp_path):
    check_every_field(log, tmp_path)


@pytest.mark.parametrize("name", ["gru_packed", "ctc_and_sampler", "sdpa_dropout"])
def test_every_field_of_pytorch_calls_counts(name, tmp_path):
    check_every_field(CORPUS / f"h200/{name}.log.zst", tmp_path)


def pair(name):
    return [DATA / f"diff-{name}-{side}.log.zst" for side in "ab"]


def named_fields(result):
    entries = result["changed"] + [entry["nearest"] for entry in result["only_in"][:1]]
    named = [field for entry in entries for field in entry["fields"]] + result["environment"]
    return [(field["field"], *field["values"]) for field in named]


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        ("scale", "value of ", ("0.125", "0.0625")),
        ("fused", "mathPrec of operation 2 (add)", ("float", "half")),
        ("alignment", "declared alignment of ", ("32", "4")),
        ("tf32", "tf32_override", ("unset", "0")),
    ],
)
def test_field_is_named_with_both_values(name, field, values):
    result = report("diff", *pair(name))
    first = named_fields(result)[0]
    assert (result["exit"], first[0][: len(field)], first[1:]) == (1, field, values)
    assert f"{values[0]} in A, {values[1]} in B" in run("diff", *pair(name)).stdout


@pytest.mark.parametrize("name", ["scale", "fused", "alignment", "tf32"])
def test_unique_keeps_such_calls_apart(name):
    first, second = (unpack(log) for log in pair(name))
    computing = next(
        call["function"]
        for call in reversed(dump("-", stdin=first))
        if call["arguments"] and re.search("Execute|Convolution", call["function"])
    )
    counts = [
        plan("--unique", "-", stdin=text)["functions"][computing]
        for text in (first * 4, (first + second) * 2)
    ]
    assert counts == [1, 2]


def test_fields_of_one_name_are_kept_apart(tmp_path):
    """A normalization has a mode, and so has its activation."""
    log = CORPUS / "versions/v8907-legacy-fakehandle.log.zst"
    text = run(
        "dump", "--raw", "--match", "NormalizationForwardInference", "--last", "1", log
    ).stdout
    (tmp_path / "a").write_text(text.replace("NORM_PER_CHANNEL (1)", "NORM_PER_ACTIVATION (0)"))
    (tmp_path / "b").write_text(text.replace("ACTIVATION_RELU (1)", "ACTIVATION_SIGMOID (0)"))
    assert named_fields(report("diff", tmp_path / "a", tmp_path / "b")) == [
        ("mode", "CUDNN_NORM_PER_ACTIVATION", "CUDNN_NORM_PER_CHANNEL"),
        ("mode of activationDesc", "CUDNN_ACTIVATION_RELU", "CUDNN_ACTIVATION_SIGMOID"),
    ]


def test_a_misaligned_buffer_is_a_difference(tmp_path):
    text = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
    (tmp_path / "a").write_text(text)
    (tmp_path / "b").write_text(re.sub(r"(xData: .*)0;", r"\g<1>2;", text))
    result = report("diff", tmp_path / "a", tmp_path / "b")
    assert [entry["differences"] for entry in result["changed"]] == [["alignment"]]
    assert named_fields(result) == [
        ("alignment of the buffers", "16 bytes or more", "2 bytes for xData")
    ]


def test_uids_and_the_order_of_operations_are_no_difference(tmp_path):
    text = unpack(DATA / "diff-scale-a.log.zst").decode()
    match = JSON_LINE.search(text)
    document = json.loads(match[2])
    for key in ("nodes", "tensors"):
        random.Random(1).shuffle(document["operationGraph"][key])
    # Without the tree, which would put the operations back in their order.
    shuffled = text[: match.start(2)] + json.dumps(document) + text[match.end(2) :]
    for name, log in (("a", text), ("b", shuffled)):
        log = re.sub(r"(?m)^i! {20}.*\n", "", log)
        if name == "b":
            log = re.sub(r'(Uid=|")(\d+)(:|")', lambda m: f"{m[1]}{9000 - int(m[2])}{m[3]}", log)
        (tmp_path / name).write_text(log)
    result = report("diff", tmp_path / "a", tmp_path / "b")
    assert (result["equal"], result["shared_problems"]) == (True, 1)


@pytest.mark.parametrize(("one", "other"), [("1e-08", "1e-12"), ("0.5", "0.5000001")])
def test_reals_count_with_all_the_digits_that_are_logged(tmp_path, one, other):
    text = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
    for name, value in (("a", one), ("b", other)):
        (tmp_path / name).write_text(re.sub(r"(beta: .*val=).*;", rf"\g<1>{value};", text))
    result = report("diff", tmp_path / "a", tmp_path / "b")
    assert named_fields(result)[0] == ("beta", one, other)
