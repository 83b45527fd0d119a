"""The dashboard: one page, served on loopback or written as a file that opens offline."""
