def generate(rng, size):
    return [[7] * size]
