"""Putting admitted posts on the input stream, once each."""
