"""What every layer needs: errors, settings, private state, files and safe text."""
