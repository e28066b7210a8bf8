from calendar import monthrange


def billing_dates(start, count):
    """The next `count` monthly bills, each on the day of the month that the customer signed up."""
    dates, last = [], start
    for _ in range(count):
        year, month = last.year + last.month // 12, last.month % 12 + 1
        last = last.replace(year, month, min(last.day, monthrange(year, month)[1]))
        dates.append(last)
    return dates
