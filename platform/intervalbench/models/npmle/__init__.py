"""The semiparametric maximum-likelihood solver under Turnbull, Cox-I, ridge and ALASSO.

The model is S(t | x) = exp(-exp(u(t) + x'b)), where u, the log cumulative baseline hazard, rises
in steps. Without entry times the log-likelihood is concave in (u, b), and few steps are non-zero,
so Newton's method on those steps and the coefficients together needs a dozen or so iterations.
"""
