"""`Design`, and the arithmetic and messages that both engines for tables share."""
