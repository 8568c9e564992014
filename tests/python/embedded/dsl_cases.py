"""What a runner may read so that Triton can build its kernels."""

import unittest

from warpmark_host import dsls


class Compilers(unittest.TestCase):
    def test_may_start_both_halves_of_ubuntus_ldconfig(self):
        programs = {"/sbin/ldconfig", "/sbin/ldconfig.real"}
        self.assertLessEqual(programs, set(dsls.readable_folders(runs_compilers=True)))
        self.assertFalse(programs & set(dsls.readable_folders(runs_compilers=False)))
