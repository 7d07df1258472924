"""Input validators for 20 of LiveCodeBench's function tasks, model-written from the statements alone."""

from string import ascii_letters, ascii_lowercase, digits

SEPARATORS = ".,|$#@"


def is_int(value, low, high):
    return type(value) is int and low <= value <= high


def is_text(value, shortest, longest, alphabet=ascii_lowercase):
    return isinstance(value, str) and shortest <= len(value) <= longest and set(value) <= set(alphabet)


def is_list(value, shortest, longest):
    return isinstance(value, list) and shortest <= len(value) <= longest


def is_positive_numeral(value, longest):
    return is_text(value, 1, longest, digits) and value[0] != "0"


def are_distinct(values):
    return len(set(values)) == len(values)


def senior_passengers(details):
    assert is_list(details, 1, 100)
    for record in details:
        assert is_text(record, 15, 15, digits + "MFO")
        assert record[10] in "MFO"
        assert is_text(record[:10] + record[11:], 14, 14, digits)
    assert are_distinct([record[:10] for record in details])  # phones
    assert are_distinct([record[13:] for record in details])  # seats


def trailing_zeros(num):
    assert is_positive_numeral(num, 1000)


def split_by_separator(words, separator):
    assert is_list(words, 1, 100)
    assert all(is_text(word, 1, 20, ascii_lowercase + SEPARATORS) for word in words)
    assert is_text(separator, 1, 1, SEPARATORS)


def stepping_numbers(low, high):
    assert is_positive_numeral(low, 100)
    assert is_positive_numeral(high, 100)
    assert int(low) <= int(high)


def largest_odd_binary(s):
    assert is_text(s, 1, 100, "01")
    assert "1" in s


def equalize_three_strings(s1, s2, s3):
    assert all(is_text(s, 1, 100) for s in (s1, s2, s3))


def complete_substrings(word, k):
    assert is_text(word, 1, 10**5)
    assert is_int(k, 1, len(word))


def missing_and_repeated(grid):
    assert is_list(grid, 2, 50)
    n = len(grid)
    assert all(is_list(row, n, n) for row in grid)
    cells = [cell for row in grid for cell in row]
    assert all(is_int(cell, 1, n * n) for cell in cells)
    # One value short of a permutation: that forces a single gap and a single duplicate.
    assert len(set(cells)) == n * n - 1


def string_conversion_cost(source, target, original, changed, cost):
    assert is_text(source, 1, 10**5)
    assert is_text(target, len(source), len(source))
    assert all(is_list(column, 1, 2000) for column in (original, changed, cost))
    assert len(original) == len(changed) == len(cost)
    for before, after, price in zip(original, changed, cost, strict=True):
        assert is_text(before, 1, 1)
        assert is_text(after, 1, 1)
        assert before != after
        assert is_int(price, 1, 10**6)


def powerful_integers(start, finish, limit, s):
    assert is_int(start, 1, 10**15)
    assert is_int(finish, start, 10**15)
    assert is_int(limit, 1, 9)
    assert is_positive_numeral(s, len(str(finish)))
    assert all(int(digit) <= limit for digit in s)


def removals_to_threshold(nums, k):
    assert is_list(nums, 1, 50)
    assert all(is_int(num, 1, 10**9) for num in nums)
    assert is_int(k, 1, 10**9)
    assert max(nums) >= k


def distribute_into_two_arrays(nums):
    assert is_list(nums, 3, 50)
    assert all(is_int(num, 1, 100) for num in nums)
    assert are_distinct(nums)


def extra_characters(s, dictionary):
    assert is_text(s, 1, 50)
    assert is_list(dictionary, 1, 50)
    assert all(is_text(word, 1, 50) for word in dictionary)
    assert are_distinct(dictionary)


def minimized_string_length(s):
    assert is_text(s, 1, 100)


def reversed_string_pairs(words):
    assert is_list(words, 1, 50)
    assert all(is_text(word, 2, 2) for word in words)
    assert are_distinct(words)


def shortest_superstring(a, b, c):
    assert all(is_text(s, 1, 100) for s in (a, b, c))


def semi_palindrome_partition(s, k):
    assert is_text(s, 2, 200)
    assert is_int(k, 1, len(s) // 2)


def sort_vowels(s):
    assert is_text(s, 1, 10**5, ascii_letters)


def acronym(words, s):
    assert is_list(words, 1, 100)
    assert all(is_text(word, 1, 10) for word in words)
    assert is_text(s, 1, 100)


def equal_after_swaps(s1, s2):
    assert is_text(s1, 4, 4)
    assert is_text(s2, 4, 4)


VALIDATORS = {
    "2727": senior_passengers,
    "2819": trailing_zeros,
    "2881": split_by_separator,
    "2921": stepping_numbers,
    "3055": largest_odd_binary,
    "3207": equalize_three_strings,
    "3223": complete_substrings,
    "3227": missing_and_repeated,
    "3235": string_conversion_cost,
    "3243": powerful_integers,
    "3331": removals_to_threshold,
    "3347": distribute_into_two_arrays,
    "2755": extra_characters,
    "2825": minimized_string_length,
    "2847": reversed_string_pairs,
    "2877": shortest_superstring,
    "2879": semi_palindrome_partition,
    "2887": sort_vowels,
    "2977": acronym,
    "2999": equal_after_swaps,
}
