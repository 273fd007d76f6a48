"""One result, rendered for the terminal, Markdown, HTML and JSON."""
