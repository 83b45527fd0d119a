"""The results store, which is a folder of Parquet tables, and saved models."""
