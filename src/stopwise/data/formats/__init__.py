"""One reader for each kind of source, and the search for a header that they share."""
