"""Gets the base release, applies and moves the patches, and builds a wheel."""
