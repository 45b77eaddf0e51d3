"""Parcel weights, in grams."""

CLASSES = [(500, "letter"), (2000, "small"), (31500, "parcel")]


def class_of(grams):
    return next((name for most, name in CLASSES if grams <= most), "freight")
