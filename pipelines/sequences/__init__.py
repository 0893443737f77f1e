"""From sequences to classes: the choice of kernel, homology groups and explanations."""
