def sum_of_cubes(numbers):
    return sum(number**3 for number in numbers)
