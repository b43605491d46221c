"""The glue that people use today, each at its best."""
