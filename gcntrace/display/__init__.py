"""From a result to a document of format-neutral blocks, and from there to each format."""
