"""Code that runs in the sandbox: see `coffe_core.judging.harnesses`."""
