//! Each family of intrinsics, with named operands and properties.
