"""The parts that recipes name. Any module under this package may add one."""
