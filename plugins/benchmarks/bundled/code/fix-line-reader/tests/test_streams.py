from streams import read_lines


def test_where_the_chunks_end_does_not_matter():
    data = "one\r\n\ncafé\nlast".encode()
    for cut in range(len(data) + 1):
        assert list(read_lines([data[:cut], b"", data[cut:]])) == ["one", "", "café", "last"]


def test_a_final_line_ending_adds_no_line():
    assert list(read_lines([b"a\n"])) == ["a"]
    assert list(read_lines([])) == []


def test_a_line_is_yielded_as_it_arrives():
    chunks = iter([b"a", b"b\n", b"later"])
    assert next(read_lines(chunks)) == "ab"
    assert list(chunks) == [b"later"]
