//! One row for each processor from gfx900 up that LLVM 19 or later lists.
//!
//! Real processors come in numeric order, then the generic ones. A generic processor has the
//! family of its least capable member.
//!
//! Settings and generic processors are from the tables of LLVM's AMDGPUUsage page. Products are from
//! ROCm's `gpu-arch-specs.rst` and TheRock's `therock_amdgpu_targets.cmake`.

use crate::Family::{self, *};

const PLAIN: u8 = 0;
/// Its target id may name `xnack`.
pub(crate) const XNACK: u8 = 1;
/// Its target id may name `sramecc`.
pub(crate) const SRAMECC: u8 = 2;
/// Never sold, and dropped from later compilers.
pub(crate) const RETIRED: u8 = 4;

pub(crate) struct Row {
    pub name: &'static str,
    pub family: Family,
    pub flags: u8,
    /// The generic processor that covers it.
    pub generic: Option<&'static str>,
    pub products: &'static [&'static str],
}

const fn row(
    name: &'static str,
    family: Family,
    flags: u8,
    generic: Option<&'static str>,
    products: &'static [&'static str],
) -> Row {
    Row {
        name,
        family,
        flags,
        generic,
        products,
    }
}

#[rustfmt::skip]
pub(crate) const ROWS: &[Row] = &[
    row("gfx900", Gcn5, XNACK, Some("gfx9-generic"), &["MI25"]),
    row("gfx902", Gcn5, XNACK, Some("gfx9-generic"), &[]),
    row("gfx904", Gcn5, XNACK, Some("gfx9-generic"), &[]),
    row("gfx906", Gcn5, XNACK | SRAMECC, Some("gfx9-generic"), &["MI50", "MI60", "Radeon VII"]),
    row("gfx908", Cdna1, XNACK | SRAMECC, None, &["MI100"]),
    row("gfx909", Gcn5, XNACK, Some("gfx9-generic"), &[]),
    row("gfx90a", Cdna2, XNACK | SRAMECC, None, &["MI210", "MI250", "MI250X"]),
    row("gfx90c", Gcn5, XNACK, Some("gfx9-generic"), &[]),
    row("gfx940", Cdna3, XNACK | SRAMECC | RETIRED, None, &[]),
    row("gfx941", Cdna3, XNACK | SRAMECC | RETIRED, None, &[]),
    row("gfx942", Cdna3, XNACK | SRAMECC, Some("gfx9-4-generic"), &["MI300", "MI300A", "MI300X", "MI308X", "MI325X"]),
    row("gfx950", Cdna4, XNACK | SRAMECC, Some("gfx9-4-generic"), &["MI350", "MI350X", "MI355X"]),
    row("gfx1010", Rdna1, XNACK, Some("gfx10-1-generic"), &["RX 5700", "RX 5700 XT"]),
    row("gfx1011", Rdna1, XNACK, Some("gfx10-1-generic"), &["V520"]),
    row("gfx1012", Rdna1, XNACK, Some("gfx10-1-generic"), &["RX 5500", "W5500"]),
    row("gfx1013", Rdna1, XNACK, Some("gfx10-1-generic"), &[]),
    row("gfx1030", Rdna2, PLAIN, Some("gfx10-3-generic"), &["RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "W6800", "V620"]),
    row("gfx1031", Rdna2, PLAIN, Some("gfx10-3-generic"), &["RX 6700", "RX 6700 XT", "RX 6750 XT"]),
    row("gfx1032", Rdna2, PLAIN, Some("gfx10-3-generic"), &["RX 6600", "RX 6600 XT", "RX 6650 XT"]),
    row("gfx1033", Rdna2, PLAIN, Some("gfx10-3-generic"), &[]),
    row("gfx1034", Rdna2, PLAIN, Some("gfx10-3-generic"), &[]),
    row("gfx1035", Rdna2, PLAIN, Some("gfx10-3-generic"), &["680M"]),
    row("gfx1036", Rdna2, PLAIN, Some("gfx10-3-generic"), &[]),
    row("gfx1100", Rdna3, PLAIN, Some("gfx11-generic"), &["RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "W7900", "W7800"]),
    row("gfx1101", Rdna3, PLAIN, Some("gfx11-generic"), &["RX 7800 XT", "RX 7700 XT", "W7700", "V710"]),
    row("gfx1102", Rdna3, PLAIN, Some("gfx11-generic"), &["RX 7600", "RX 7700S"]),
    row("gfx1103", Rdna3, PLAIN, Some("gfx11-generic"), &["780M"]),
    row("gfx1150", Rdna3_5, PLAIN, Some("gfx11-generic"), &["Strix Point", "890M"]),
    row("gfx1151", Rdna3_5, PLAIN, Some("gfx11-generic"), &["Strix Halo", "Ryzen AI Max", "8060S"]),
    row("gfx1152", Rdna3_5, PLAIN, Some("gfx11-generic"), &[]),
    row("gfx1153", Rdna3_5, PLAIN, Some("gfx11-generic"), &[]),
    row("gfx1154", Rdna3_5, PLAIN, Some("gfx11-generic"), &[]),
    row("gfx1170", Gfx117, PLAIN, Some("gfx11-7-generic"), &[]),
    row("gfx1171", Gfx117, PLAIN, Some("gfx11-7-generic"), &[]),
    row("gfx1172", Gfx117, PLAIN, Some("gfx11-7-generic"), &[]),
    row("gfx1200", Rdna4, PLAIN, Some("gfx12-generic"), &["RX 9060", "RX 9060 XT"]),
    row("gfx1201", Rdna4, PLAIN, Some("gfx12-generic"), &["RX 9070", "RX 9070 XT", "R9700"]),
    row("gfx1250", Cdna5, XNACK | SRAMECC, Some("gfx12-5-generic"), &["MI450", "MI455X"]),
    row("gfx1251", Cdna5, XNACK | SRAMECC, Some("gfx12-5-generic"), &[]),
    row("gfx1310", Gfx13, PLAIN, Some("gfx13-generic"), &[]),
    row("gfx9-generic", Gcn5, XNACK, None, &[]),
    row("gfx9-4-generic", Cdna3, XNACK | SRAMECC, None, &[]),
    row("gfx10-1-generic", Rdna1, XNACK, None, &[]),
    row("gfx10-3-generic", Rdna2, PLAIN, None, &[]),
    row("gfx11-generic", Rdna3, PLAIN, None, &[]),
    row("gfx11-7-generic", Gfx117, PLAIN, None, &[]),
    row("gfx12-generic", Rdna4, PLAIN, None, &[]),
    row("gfx12-5-generic", Cdna5, PLAIN, None, &[]),
    row("gfx13-generic", Gfx13, PLAIN, None, &[]),
];
