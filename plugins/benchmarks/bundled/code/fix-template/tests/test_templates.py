from templates import fill


def test_a_value_is_never_filled_in():
    assert fill("Hi $name", {"name": "$token", "token": "s3"}) == "Hi $token"
    assert fill("$a $b", {"a": "$b", "b": "$a"}) == "$b $a"


def test_other_dollar_signs_stay():
    assert fill("$$ costs $5, $who $", {"name": "x"}) == "$$ costs $5, $who $"
    assert fill("$$price", {"price": 5}) == "$5"


def test_a_name_is_not_cut_short_by_another():
    assert fill("$id $id_card", {"id": 1, "id_card": 2}) == "1 2"


def test_backslashes_stay():
    assert fill("$path", {"path": r"C:\new\1"}) == r"C:\new\1"
