"""What is predicted. Nothing outside this folder asks which task it has."""
