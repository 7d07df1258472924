def generate(rng, size):
    return [[8] * size]
