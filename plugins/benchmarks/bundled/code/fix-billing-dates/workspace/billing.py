def billing_dates(start, count):
    """The next `count` monthly bills, each on the day of the month that the customer signed up."""
    dates, last = [], start
    for _ in range(count):
        last = last.replace(last.year + last.month // 12, last.month % 12 + 1)
        dates.append(last)
    return dates
