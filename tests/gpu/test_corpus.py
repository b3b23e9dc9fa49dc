"""Healthy logs replay whole, and exactly."""

import pytest

from support import CORPUS, EXPECTED, INPUTS, corpus_logs, problems


@pytest.mark.parametrize("name", corpus_logs("h100", "h200", "graphs"))
def test_healthy_log_replays_exactly(on_gpu, name):
    result = on_gpu("--verify-log", CORPUS / name)
    assert not result["results"], problems(result)
    assert (result["verdict"], result["exit"]) == ("ok", 0)
    assert result["verified"] > 0
    for function, count in EXPECTED.get(name, {"calls": {}})["calls"].items():
        assert result["functions"][function] == count


@pytest.mark.parametrize(
    "name", ["conformer_and_lstm", "llama_generate", "llama_train", "nested_attention", "whisper"]
)
def test_whole_model_replays_exactly(on_gpu, name):
    result = on_gpu("--verify-log", INPUTS / "models" / name)
    assert not result["results"], problems(result)
    assert (result["verdict"], result["exit"], result["skipped"]) == ("ok", 0, [])
    assert result["verified"] > 0
