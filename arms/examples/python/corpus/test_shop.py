import unittest

import invoice
import labels
import stock
import weights


class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(invoice.total([(2, 500), (1, 199)], 20), 1439)

    def test_warning(self):
        self.assertEqual(labels.warning(True), "HANDLE WITH CARE")

    def test_running_low(self):
        self.assertEqual(stock.running_low({"nut": 3, "bolt": 50}), ["nut"])

    def test_class_of(self):
        self.assertEqual(weights.class_of(501), "small")
