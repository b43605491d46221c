"""The one way in: every post gets its types, limits, date and topics here, whichever source it comes from."""
