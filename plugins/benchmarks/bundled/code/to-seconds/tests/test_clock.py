from clock import to_seconds


def test_adds_both_parts():
    assert to_seconds(1, 30) == 5400
    assert to_seconds(0, 2) == 120
    assert to_seconds(3, 0) == 10800
