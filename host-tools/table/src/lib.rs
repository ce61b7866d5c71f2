//! Reads tables as people save them: CSV, workbooks, Parquet and IDX.
