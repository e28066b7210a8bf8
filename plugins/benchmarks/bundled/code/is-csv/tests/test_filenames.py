from filenames import is_csv


def test_accepts_the_suffix():
    assert is_csv("runs.csv") is True


def test_rejects_it_elsewhere():
    assert is_csv("runs.csv.bak") is False
    assert is_csv("csv") is False
