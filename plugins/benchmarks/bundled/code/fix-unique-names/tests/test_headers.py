from headers import unique_names


def test_a_later_first_use_keeps_its_name():
    assert unique_names(["a", "a", "a_2"]) == ["a", "a_3", "a_2"]


def test_an_earlier_name_is_avoided():
    assert unique_names(["a_2", "a", "a", "a_2"]) == ["a_2", "a", "a_3", "a_2_2"]


def test_plain_repeats_are_numbered_as_before():
    assert unique_names(["a", "b", "a", "a"]) == ["a", "b", "a_2", "a_3"]
