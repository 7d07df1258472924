"""From generators to a suite of stress tests."""
