from lines import longest_line


def test_goes_by_length():
    assert longest_line(["zz", "abcd", "xyz"]) == "abcd"
    assert longest_line(["only"]) == "only"
