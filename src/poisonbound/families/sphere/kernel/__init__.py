"""The exact kernel detector, as weights over stored records."""
