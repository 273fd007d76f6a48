"""Finds one file among a publisher's: by its date, by a link to it, or inside an archive. Any protocol will do."""
