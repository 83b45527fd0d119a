"""ICODEN's compiled solver for CUDA GPUs, which trains a whole pack's epoch in one launch.

It uses the method and the words of the CPU's kernel, and shares its step control, likelihood and
optimiser. The work is divided in CUDA's own units:

- A *block* of threads trains one network for a whole epoch, and then takes the next.
- A *warp*, of 32 threads, solves one row at a time.
- A *lane*, which is one thread of a warp, stands for one hidden unit in each *part* of 32 units.
"""
