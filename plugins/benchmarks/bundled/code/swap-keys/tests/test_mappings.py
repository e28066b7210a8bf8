from mappings import swap_keys


def test_swaps_each_pair():
    assert swap_keys({"a": 1, "b": 2}) == {1: "a", 2: "b"}
    assert swap_keys({}) == {}
