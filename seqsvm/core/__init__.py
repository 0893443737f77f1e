"""What every floor needs: errors, settings, compilation, vectors, threads and progress."""
