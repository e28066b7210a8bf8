def divisors(n):
    return [each for each in range(1, n + 1) if n % each == 0]
