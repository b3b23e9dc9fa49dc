"""record --light and --tensors, round programs that use the real cuDNN without a GPU."""

import json
import os
import re
import signal
import struct
import subprocess
import sys

import pytest
from recording import numbers, record, start, talker

from libraries import cudnn_library
from support import BUILD, ROOT, dump, run, summary, table_rows, unpack, wait_until

COMPUTING = "cudnnAddTensor|cudnnActivationForward|cudnnConvolutionForward|cudnnRNNForward$"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "logs"


@pytest.fixture(scope="session")
def succeeding(tmp_path_factory):
    """The environment in which computing calls seem to succeed."""
    library = tmp_path_factory.mktemp("preloaded") / "succeeding.so"
    source = ROOT / "tests/preloaded/succeeding.c"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-z,lazy", "-o", library, source],
        check=True,
    )
    return os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def repeater(case, count=0, version=9):
    program = ROOT / "tests/programs/repeater.py"
    return [sys.executable, program, cudnn_library(version), case, str(count)]


def arguments_of(log, functions):
    """Host pointers are left out, since they differ between runs."""
    calls = [call for call in dump(log) if re.match(functions, call["function"])]
    texts = [json.dumps([call["function"], call["arguments"]]) for call in calls]
    return [re.sub(r'"location": "host", "value": "\w+"', "", text) for text in texts]


def steps_in(log):
    return [
        int(text, 16) // 256 for text in re.findall(r" biasData=0x(\w+)", run("dump", log).stdout)
    ]


def light_text(folder):
    (log,) = folder.glob("cudnn-*.log.zst")
    return unpack(log).decode()


@pytest.mark.parametrize("version", [7, 8, 9, "newest"])
def test_a_changed_or_reused_descriptor_is_never_taken_for_a_repeat(tmp_path, succeeding, version):
    for mode, options in {"full": [], "light": ["--light"]}.items():
        status, said = record(
            tmp_path / mode, repeater("shuffled", 1500, version), *options, env=succeeding
        )
        assert status == 0, said
    full, light = (arguments_of(tmp_path / mode, COMPUTING) for mode in ("full", "light"))
    assert len(light) == len(full) > 4000
    assert [pair for pair in zip(light, full, strict=True) if pair[0] != pair[1]][:1] == []
    assert light_text(tmp_path / "light").count("\nC") > 1000
    assert summary(tmp_path / "light")["damage"] == []


def test_a_repeated_query_for_a_weight_still_fills_in_its_descriptor(tmp_path, succeeding):
    for mode, options in {"full": [], "light": ["--light"]}.items():
        status, said = record(tmp_path / mode, repeater("weights", 300), *options, env=succeeding)
        assert status == 0, said
    full, light = (arguments_of(tmp_path / mode, "cudnnAddTensor") for mode in ("full", "light"))
    assert light == full and len(full) == 300
    assert light_text(tmp_path / "light").count("\nC") > 200


def test_executions_repeat_with_their_own_addresses_and_overrides(tmp_path, succeeding):
    for mode, options in {"full": [], "light": ["--light"]}.items():
        status, said = record(
            tmp_path / mode, repeater("executions", 10, "newest"), *options, env=succeeding
        )
        assert status == 0, said
    full, light = (arguments_of(tmp_path / m, "cudnnBackendExecute$") for m in ("full", "light"))
    assert light == full and len(set(light)) == 10
    assert light_text(tmp_path / "light").count("\nC") == 6
    calls = dump("--match", "cudnnBackendExecute[(]", tmp_path / "light")
    facts = [call["recorded"] for call in calls]
    assert [[entry["dims"][0] for entry in fact["overrides"]] for fact in facts[3:8]] == [
        [],
        [5],
        [],
        [7],
        [],
    ]
    assert [fact["workspace"] is None for fact in facts[3:8]] == [False, True, False, True, False]


def test_a_repeat_costs_a_few_bytes_and_dump_raw_gives_a_plain_log(folder, tmp_path, succeeding):
    record(folder, repeater("steps", 30000), "--light", env=succeeding)
    assert len(light_text(folder)) < 50 * 30000
    assert steps_in(folder) == [*range(1, 30001)]
    (tmp_path / "plain.log").write_text(run("dump", "--raw", "--last", "5", folder).stdout)
    assert (tmp_path / "plain.log").read_text().lstrip().startswith("I! CuDNN (v9")
    assert steps_in(tmp_path / "plain.log") == [*range(29996, 30001)]
    notes = json.loads((folder / "recording.json").read_text())
    assert (notes["format"], notes["mode"], len(summary(folder)["recordings"])) == (2, "light", 1)


@pytest.mark.parametrize("version", [7, 8, 9])
def test_a_repeat_that_fails_has_its_status_arguments_and_reason(folder, succeeding, version):
    record(folder, repeater("steps", 200, version), "--light", env=succeeding | {"FAIL_AT": "101"})
    (failure,) = summary(folder)["failures"]
    assert (failure["status"], failure["certainty"]) == ("CUDNN_STATUS_BAD_PARAM", "shown")
    assert steps_in(folder) == [*range(1, 201)]
    (call,) = [call for call in dump(folder) if call["status"] != "CUDNN_STATUS_SUCCESS"]
    assert hex(101 * 256) in json.dumps(call["arguments"])
    assert bool(call["traceback"]) == (version > 7)


def test_threads_keep_their_own_calls(folder, succeeding):
    record(folder, repeater("threads", 2000), "--light", "--keep", "100M", env=succeeding)
    seen = {}
    for line in run("dump", "--match", "cudnnAddTensor", folder).stdout.splitlines():
        thread, size, width, address = re.search(
            r"/(\d+) cudnnAdd.*?dimA=\[(\d+),(\d+).* biasData=(\w+)", line
        ).groups()
        seen.setdefault((thread, size), []).append((int(width), int(address, 16)))
    assert list(seen.values()) == [[(1 + n % 50, n * 256) for n in range(1, 2001)]] * 4


@pytest.mark.parametrize("version", [7, 8, 9])
def test_forked_and_spawned_processes_have_their_own_logs(folder, version):
    program = talker(10, "fork", "spawn", 10, "exec", library=cudnn_library(version))
    status, said = record(folder, program, "--light")
    assert (status, "4 processes" in said) == (0, True)
    logs = sorted((numbers(log) for log in folder.glob("cudnn-*")), key=len)
    assert logs == [[1, 2], [11, 12, 13], [1, 2, 3, 4, 5], [*range(1, 21)]]


@pytest.mark.parametrize("version", [7, 8, 9])
@pytest.mark.parametrize("as_library", [False, True])
def test_a_linked_cudnn_is_seen_with_the_status_of_a_legacy_call(
    folder, tmp_path, version, as_library
):
    library, built = cudnn_library(version), tmp_path / "linked"
    linking = [library, f"-Wl,-rpath,{library.parent}", *(["-shared", "-fPIC"] * as_library)]
    subprocess.run(["cc", "-o", built, ROOT / "tests/preloaded/linked.c", *linking], check=True)
    opening = f"import ctypes; exit(ctypes.CDLL('{built}').main())"
    status, said = record(
        folder, [sys.executable, "-c", opening] if as_library else [built], "--light"
    )
    assert status == 0, said
    assert re.search(r"dropout=0\.25.*seed=1099511627776", run("dump", folder).stdout)
    failure = summary(folder)["failures"][-1]
    assert (failure["function"], failure["status"]) == (
        "cudnnSetTensor4dDescriptor",
        "CUDNN_STATUS_BAD_PARAM",
    )


@pytest.mark.parametrize("options", [[], ["--light"]])
def test_a_record_inside_a_light_one_gets_the_calls(folder, tmp_path, options):
    inner = [BUILD / "cudnnlog", "record", *options, "-o", folder, "--", *talker(5)]
    status, said = record(tmp_path / "outer", inner, "--light")
    assert (status, numbers(folder)) == (0, [*range(1, 6)]), said


def test_two_versions_in_one_process_each_get_their_own_calls(folder):
    program = "import ctypes as c, sys\nfor name in sys.argv[1:]:\n"
    program += "    c.CDLL(name).cudnnCreateTensorDescriptor(c.byref(c.c_void_p()))\n"
    program += "    print(c.CDLL(name).cudnnSetTensor4dDescriptor(None, 0, 0, 1, 1, 1, 1))"
    with start(
        folder, [sys.executable, "-c", program, cudnn_library(7), cudnn_library(9)], "--light"
    ) as process:
        assert process.communicate()[0].split() == ["3", "2000"]
    assert [version[0] for version in summary(folder)["cudnn_versions"]] == ["7", "9"]


def output_with_and_without(folder, command, **settings):
    alone = subprocess.run(command, capture_output=True, text=True, check=True, **settings).stdout
    with start(folder, command, "--light", **settings) as process:
        return process.communicate()[0], alone


@pytest.mark.parametrize("version", [7, 8, 9])
def test_the_programs_own_callback_gets_what_it_asked_for(folder, version):
    outputs = output_with_and_without(folder, repeater("own_callback", 3, version))
    recorded, alone = (
        [line for line in text.splitlines() if "Callback" not in line] for text in outputs
    )
    assert recorded == alone and len(alone) >= 20
    assert summary(folder)["functions"]["cudnnSetFilter4dDescriptor"] == 8


def test_a_callback_that_calls_cudnn_displaces_no_call(folder, succeeding):
    record(folder, repeater("calling_callback", 9), "--light", env=succeeding)
    assert steps_in(folder) == [*range(1, 10)]


def test_the_program_still_gets_cudnns_last_error(folder):
    recorded, alone = output_with_and_without(folder, repeater("last_error"))
    assert recorded == alone and "n <= 0" in alone
    assert re.search(
        r"cudnnBackendSetAttribute\(.*elementCount=1.* -> CUDNN_STATUS_BAD",
        run("dump", folder).stdout,
    )


def test_a_program_without_cudnn_finds_none_and_is_told_of_plain_record(folder):
    program = "import ctypes; print(hasattr(ctypes.CDLL(None), 'cudnnCreate'))"
    with start(folder, [sys.executable, "-c", program], "--light") as process:
        printed, said = process.communicate()
    assert printed == "False\n" and "linked statically; use plain record" in said


def test_nothing_is_lost_when_the_program_is_killed(folder, succeeding):
    assert record(folder, repeater("killed", 5000), "--light", env=succeeding)[0] == -signal.SIGKILL
    assert (steps_in(folder), summary(folder)["damage"]) == ([*range(1, 5001)], [])


def test_a_program_that_closes_the_log_leaves_a_gap_and_keeps_its_own_files(folder, succeeding):
    status, said = record(folder, repeater("closing", 300), "--light", env=succeeding)
    assert status == 0 and "has closed the file of its log" in said
    assert steps_in(folder)[:300] == [*range(1, 301)] and summary(folder)["damage"]


def test_the_program_outlives_the_recorder(folder, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start(
        folder, talker(500, "say", "wait", 500, "say"), "--light", env=environment
    ) as process:
        process.stdout.readline()
        wait_until(lambda: list(folder.glob("cudnn-*")))
        process.kill()
        process.wait()
        print(file=process.stdin, flush=True)
        assert process.stdout.readline()
    assert (numbers(folder), summary(folder)["damage"]) == ([*range(1, 1001)], [])


def test_keep_bounds_it_and_what_is_kept_stands_alone(folder, succeeding):
    record(folder, repeater("steps", 60000), "--light", "--keep", "200K", env=succeeding)
    assert 200 * 1024 <= len(light_text(folder)) < 260 * 1024
    kept = steps_in(folder)
    assert kept == [*range(kept[0], 60001)] and len(kept) > 3000
    assert [entry["message"] for entry in summary(folder)["damage"]] == ["lines were left out here"]


def test_a_repeated_setup_call_is_in_what_is_kept_and_in_a_childs_log(folder, succeeding):
    record(folder, repeater("same_setup", 60000), "--light", "--keep", "200K", env=succeeding)
    assert steps_in(folder)[0] > 1
    functions = [{call["function"] for call in dump(log)} for log in folder.glob("cudnn-*")]
    assert ["cudnnSetTensor4dDescriptor" in each for each in functions] == [True, True]


def test_a_log_that_cannot_grow_stops_the_recording_and_not_the_program(folder):
    program = ["sh", "-c", "trap '' XFSZ; ulimit -f 100; exec \"$@\"", "sh", *talker(3000, "say")]
    with start(folder, program, "--light") as process:
        printed, said = process.communicate()
    assert (process.returncode, bool(printed)) == (0, True)
    assert "goes on unrecorded: File too large" in said and "later calls are missing" in said
    result = summary(folder)
    assert result["damage"] and result["failures"] == [] and 50 < len(numbers(folder)) < 3000


def test_tensors_saves_host_labels_before_the_call_or_is_refused_without_cuda(folder):
    """Without a handle, cuDNN crashes in this call."""
    status, said = record(folder, repeater("labels"), "--tensors")
    if not (BUILD / "layers/scan_kernel.fatbin").exists():
        assert (status, "built with CUDA" in said, folder.exists()) == (
            125,
            True,
            False,
        )
        return
    name = dump(folder)[-1]["recorded"]["values_file"]
    assert name in said and summary(folder)["failures"][0]["status"] == "NEVER_RETURNED"
    contents = (folder / name).read_bytes()
    (size,) = struct.unpack_from("<Q", contents)
    start_of_labels = json.loads(contents[8 : 8 + size])["before/labels"]["data_offsets"][0]
    assert struct.unpack_from("<3i", contents, 8 + size + start_of_labels) == (1, -7, 14)
    assert "the sender's labels" in run("replay", "--dry-run", folder).stdout


def test_no_values_are_saved_without_tensors(folder, tmp_path):
    record(folder, repeater("labels"), "--light")
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".zst"]
    for option in (["--save", "."], ["--values-limit", "1G"]):
        status, said = record(tmp_path / "other", ["true"], "--light", *option)
        assert (status, "needs --tensors" in said) == (125, True)


def test_the_signatures_agree_with_the_tables_of_functions():
    definitions = (ROOT / "record/library/functions.def").read_text()
    wrapped = {
        name: rest for name, *rest in re.findall(r'FUNCTION\((\w+), (\w+), "(\w+)"', definitions)
    }
    passed_as = {
        "int": "itnN",
        "size": "l",
        "float": "f",
        "double": "d",
        "pointer": "hsIDAWCXavpou",
    }
    for name, (kind, reissue, _, arguments) in table_rows("function").items():
        if kind in ("bystander", "internal") or re.search("Property|VersionCheck", name):
            assert name not in wrapped or "Callback" in name
            continue
        wrapped_kind, letters = wrapped[name]
        assert (wrapped_kind == "COMPUTE", wrapped_kind == "SEARCH") == (
            kind == "compute",
            kind == "search",
        ), name
        if reissue == "arguments":
            pairs = zip(letters, arguments.split(), strict=True)
            assert all(letter in passed_as[how] for letter, how in pairs), name
    for _, letters in wrapped.values():
        reals = letters.count("f") + letters.count("d")
        assert reals <= 4 and len(letters) - reals <= 36
