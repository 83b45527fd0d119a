"""The semiparametric maximum-likelihood solver under Turnbull, Cox-I, ridge and ALASSO.

The model is S(t | x) = exp(-exp(u(t) + x'b)), where u, the log cumulative baseline hazard, rises
in steps. Without entry times the log-likelihood is concave in (u, b), and few steps are non-zero,
so Newton's method on those steps and the coefficients together needs a dozen or so iterations.

The solver's modules use these words:

- A *jump* is one of Turnbull's innermost intervals, the only places where u can rise.
- A time's *position* is the number of jumps that have ended by then.
- A *level* is the value of u at a position, and a *step* is its rise at one jump.
- A *slope* is a first derivative of the log-likelihood, and a *curvature* is minus a second.
"""
