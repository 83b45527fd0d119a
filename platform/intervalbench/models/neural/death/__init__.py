"""ICODEN with death: one network gives the hazards of onset, and of death before and after it.

Each transition's cumulative hazard solves dA/dt = a(t) r(t, x). Here a is the cohort's hazard with
no predictors, and the network gives the three hazard ratios r. These words are used throughout:

- A transition's *clock* is the integral of a. On that clock the equation is dA/d(clock) = r.
- The *knots* are the few times at which the network is evaluated. Between them r is linear in the
  clock, so the equation has an exact solution and needs no solver.
"""
