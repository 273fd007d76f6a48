"""The commands that edit or check the working tree: for the user to commit."""
