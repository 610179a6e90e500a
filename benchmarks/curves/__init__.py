"""How each trait's shipped calibration is fitted: one module per trait, each with `refit`."""
