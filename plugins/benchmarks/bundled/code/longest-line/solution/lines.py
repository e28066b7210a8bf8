def longest_line(lines):
    return max(lines, key=len)
