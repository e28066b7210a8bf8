def is_ascending(numbers):
    return numbers == sorted(numbers)
