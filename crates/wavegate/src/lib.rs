//! Tells whether an AMD GPU kernel is legal for a target and compiler, before LLVM aborts on it.
