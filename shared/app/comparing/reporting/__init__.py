"""What the results add up to: figures, advice, the gate and the report."""
