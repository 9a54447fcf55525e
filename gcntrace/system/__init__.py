"""What any long-running program needs: files, threads, limits and progress."""
