from pages import page_count


def test_a_partial_page_counts():
    assert page_count(11, 5) == 3
    assert page_count(1, 5) == 1


def test_no_page_is_empty():
    assert page_count(10, 5) == 2
    assert page_count(0, 5) == 0
