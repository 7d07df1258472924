"""Writing stdin tasks as Kattis problem packages."""
