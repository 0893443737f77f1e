"""The top floor: files, the two classifiers, the model file, reports and the command line."""
