"""The compiled path, for CPUs: each row is solved on its own, with no use of PyTorch."""
