"""The tensor path, for GPUs and other depths: every row of a stack takes each step at once."""
