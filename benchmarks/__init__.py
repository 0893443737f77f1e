"""Every published figure. Run a module as `python -m benchmarks.NAME DATA_FOLDER`."""
