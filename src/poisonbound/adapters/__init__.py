"""The hardened detector in other libraries' conventions."""
