"""Being stuck: digests of calls, the rule that judges them, and the stage of a session."""
