from names import initials


def test_takes_each_word():
    assert initials("ada king") == "AK"
    assert initials("Jo van Dam") == "JVD"


def test_extra_spaces_add_nothing():
    assert initials(" li  na ") == "LN"
    assert initials("") == ""
