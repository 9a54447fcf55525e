"""From files to a Graph, labels or weights. Errors name the file, the line and the fix."""
