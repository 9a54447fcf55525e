"""Files and a Reading become one Dataset. Errors name the file, the line and the fix."""
