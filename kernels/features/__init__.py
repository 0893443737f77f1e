"""RBF kernels on a vector of features for each sequence."""
