"""A calibrator in production: what it served, feedback on that, drift, and refitting."""
