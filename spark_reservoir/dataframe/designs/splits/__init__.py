"""The designs that put every row in one of several parts."""
