def total(numbers):
    return len(numbers)
