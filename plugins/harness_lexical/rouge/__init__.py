"""Implements ROUGE (Lin, 2004) in three conventions."""
