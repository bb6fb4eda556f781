"""What an audit asks of a sphere: its states, false alarms, traffic share and remedies."""
