from sizes import human_size


def test_rounding_carries_into_every_unit():
    assert human_size(999_999) == "1.0 MB"
    assert human_size(999_960_000) == "1.0 GB"
    assert human_size(999_999_999_999) == "1.0 TB"


def test_a_decrease_carries_too():
    assert human_size(-999_999) == "-1.0 MB"
    assert human_size(-1500) == "-1.5 kB"


def test_other_sizes_are_unchanged():
    assert human_size(999) == "999 B"
    assert human_size(999_940) == "999.9 kB"
    assert human_size(5 * 10**15) == "5000.0 TB"
