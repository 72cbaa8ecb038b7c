import unittest

from bills import split_bill


class SplitBill(unittest.TestCase):
    def test_even_split(self):
        self.assertEqual(split_bill(90, 3), [30, 30, 30])

    def test_shares_differ_by_at_most_a_cent(self):
        shares = split_bill(104, 7)
        self.assertLessEqual(max(shares) - min(shares), 1)

    def test_nobody(self):
        with self.assertRaises(ValueError):
            split_bill(90, 0)
