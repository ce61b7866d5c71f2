//! Training from recipes and bare tables.
