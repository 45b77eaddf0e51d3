"""Totals for an invoice, in cents."""

import json
import math


def total(lines, tax_percent):
    net = sum(count * price for count, price in lines)
    return net + math.ceil(net * tax_percent / 100)
