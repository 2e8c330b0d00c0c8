"""The model: frozen records, and pure functions from one state to the next.

The modules here hold the records. `transitions` changes a state and `readings` reads one.

Nothing in the core reads a clock, a file, the environment or a random source. No result depends on
the spelling of a caller's text: ties go to whatever came first, never to the alphabet.
"""
