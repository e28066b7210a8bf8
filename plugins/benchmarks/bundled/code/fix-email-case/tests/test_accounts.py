import pytest
from accounts import Accounts


def test_any_case_finds_the_account():
    accounts = Accounts()
    accounts.register("Ann@example.com", "Ann")
    assert accounts.find("ann@EXAMPLE.com") == "Ann"
    assert accounts.find("bo@example.com") is None


def test_another_case_cannot_register_again():
    accounts = Accounts()
    accounts.register("ann@example.com", "Ann")
    with pytest.raises(ValueError):
        accounts.register("ANN@example.com", "Other")


def test_any_case_removes_the_account():
    accounts = Accounts()
    accounts.register("Ann@example.com", "Ann")
    accounts.remove("ANN@example.com")
    assert accounts.mailing_list() == []


def test_the_mailing_list_keeps_the_spelling():
    accounts = Accounts()
    accounts.register("Ann@example.com", "Ann")
    assert accounts.mailing_list() == ["Ann@example.com"]
