"""ICODEN's differential equation, dH/dt = f(H, t, x), and the ways to solve it."""
