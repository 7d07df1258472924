"""From replies to verdicts, costs and scores."""
