"""The detector's state and update rules, and all compiled code."""
