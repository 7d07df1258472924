"""What the three commands share: flags, printing, `doctor` and the base of their HTML pages."""
