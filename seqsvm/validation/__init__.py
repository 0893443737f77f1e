"""Error estimates that can be trusted: folds, metrics, calibration and `evaluate`."""
