from double import double


def test_doubles():
    assert double(5) == 10
