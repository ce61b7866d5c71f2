//! What may be wrong with a run, in plain words.
