"""Text tables: their dialect, their rows and their numbers."""
