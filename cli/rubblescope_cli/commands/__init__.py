"""One module per command. Each imports what an extra installs only inside its function."""
