"""The page of `naim app`. The predictor does all the reasoning; the browser only shows it."""
