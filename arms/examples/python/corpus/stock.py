"""What to order again."""


def running_low(counts, least=10):
    return sorted(part for part, count in counts.items() if count < least)
