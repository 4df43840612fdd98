//! Divergence, direct copies, descriptors and waits of a function.
