"""Each model as a formula. These files read like the maths and touch no array."""
