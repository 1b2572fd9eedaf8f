"""The rules that name a suspect. docs/suspects.md gives each in a sentence."""
