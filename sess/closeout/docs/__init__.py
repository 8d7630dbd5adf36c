"""What a change leaves wrong in the docs."""
