def contract(numbers):
    assert numbers != [0]
