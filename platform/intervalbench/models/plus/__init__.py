"""icoden-plus, a Bayesian transformation model. Start reading at `estimator`.

Its curves are log H(t | x) = ceiling(x) + link(level(x) + clock(log t | x)), in these words:

- The *level* is the linear predictor, with any terms that the search adds.
- The *clock* is an increasing transformation of log time. *Shapes* let its slope depend on x.
- The *link* is an increasing function, which is the identity under proportional hazards.
- The *ceiling* is an effect outside the link. If the link levels off, it sets the cure fraction.
- A *head* is any one of these quantities, and a *term* is a set of columns that adds to one head.
- A *direction* is a learnt combination of predictors, which terms can read like a predictor.
"""
