"""`diff --bench` reissues each log's own choices. How long they take is not tested."""

from support import CORPUS, DATA, SAMPLES, report


def test_every_operation_of_two_models_is_timed(cudnn):
    logs = [CORPUS / f"h200/resnet18_{name}.log.zst" for name in ("fp32", "deterministic")]
    result = report("diff", "--bench", *cudnn, "--kind", "forward", *logs)
    operations = result["bench"]["operations"]
    assert (result["exit"], len(operations)) == (1, 16)
    assert [entry["not_timed"] for entry in operations] == [None] * 16
    assert all(side["seconds"] > 0 for entry in operations for side in entry["logs"])


def test_a_refused_call_gets_no_time(cudnn):
    logs = [DATA / "odd_pointer.log", SAMPLES / "convolution_graph.log"]
    result = report("diff", "--bench", *cudnn, *logs)["bench"]
    assert "BAD_PARAM" in result["operations"][-1]["not_timed"]
    assert result["seconds"][0] == 0 < result["seconds"][1]
