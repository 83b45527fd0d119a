"""ICODEN's compiled solver for CPUs, which solves each row on its own and needs no PyTorch.

These words are used throughout:

- A *node* is one evaluation of the network, at one stage of a Runge-Kutta step.
- A row's *drive*, u, is what its predictors and the bias add to the first layer's input.
- A *group* is the few rows that are solved side by side, and a *slot* is a place in the group.
- A *lane* is one element of a SIMD vector, and stands for one hidden unit.
- ``by_x`` is the derivative of the loss with respect to x, and *feedback* is df/dH.
"""
