"""What any long-running program needs: files, threads, limits, progress and the shell."""
