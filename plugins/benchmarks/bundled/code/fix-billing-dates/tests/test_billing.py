from datetime import date

from billing import billing_dates


def test_a_short_month_is_billed_on_its_last_day():
    assert billing_dates(date(2023, 1, 31), 1) == [date(2023, 2, 28)]
    assert billing_dates(date(2024, 1, 30), 1) == [date(2024, 2, 29)]


def test_the_day_comes_back_after_a_short_month():
    assert [each.day for each in billing_dates(date(2023, 1, 31), 4)] == [28, 31, 30, 31]


def test_the_year_rolls_over():
    assert billing_dates(date(2023, 11, 15), 2) == [date(2023, 12, 15), date(2024, 1, 15)]
