"""All that is parsed or written: states, logs, the tool, characters and other programs' files."""
