"""The exact kernel detector, whose centre is a weighted sum over stored records."""
