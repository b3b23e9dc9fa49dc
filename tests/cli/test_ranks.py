"""Jobs of several processes."""

from support import DATA, SAMPLES, run, summary


def test_the_first_failure_is_the_earliest_in_time():
    failures = summary(DATA / "jobs/order")["failures"]
    assert [failure["process"] for failure in failures] == [900, 100]


def test_the_rank_that_failed_first_leads_however_many_follow(tmp_path):
    first = (SAMPLES / "wrong_shape.log").read_text()
    later = first.replace("Time: 20", "Time: 21")
    for rank in range(1200):
        (tmp_path / f"rank{rank}.log").write_text(first if rank == 1199 else later)
    result = summary(tmp_path)
    assert result["failures"][0]["file"].endswith("rank1199.log")
    cause = result["findings"][0]
    assert (cause["rule"], cause["file"]) == ("shape-mismatch", result["failures"][0]["file"])
    assert "rank1199.log" in run("summary", tmp_path).stdout.splitlines()[0]
