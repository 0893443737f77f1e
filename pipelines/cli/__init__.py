"""The `seqsvm` command."""
