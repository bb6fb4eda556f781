"""Floors beside attacks: certify, simulate, audit, advice and the gate."""
