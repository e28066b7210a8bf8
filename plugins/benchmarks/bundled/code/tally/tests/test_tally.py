from tally import tally


def test_counts_each_item():
    assert tally(["a", "b", "a"]) == {"a": 2, "b": 1}
    assert tally([]) == {}
