"""The compiled update rules and attack loops."""
