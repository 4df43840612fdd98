//! Inline assembly, parsed once.
