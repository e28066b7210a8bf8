def keep_positive(numbers):
    return [number for number in numbers if number > 0]
