"""Text in: reading what a message does, and asking a model to read or to judge."""
