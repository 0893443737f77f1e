"""Reading files as people save them, and writing files whole or not at all."""
