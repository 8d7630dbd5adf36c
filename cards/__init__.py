"""Cards: work that outlives a session, one Markdown file each."""
