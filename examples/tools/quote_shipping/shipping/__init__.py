"""The rate card, and the rules for applying it."""
