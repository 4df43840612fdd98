//! One row for each processor from gfx900 up that LLVM 19 or later lists.
//!
//! Real processors come in numeric order, then the generic ones. A generic processor has the
//! family of its least capable member.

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
    pub products: &'static [&'static str],
}

const fn row(
    name: &'static str,
    family: Family,
    flags: u8,
    products: &'static [&'static str],
) -> Row {
    Row {
        name,
        family,
        flags,
        products,
    }
}

#[rustfmt::skip]
pub(crate) const ROWS: &[Row] = &[
    row("gfx900", Gcn5, XNACK, &["MI25"]),
    row("gfx902", Gcn5, XNACK, &[]),
    row("gfx904", Gcn5, XNACK, &[]),
    row("gfx906", Gcn5, XNACK | SRAMECC, &["MI50", "MI60", "Radeon VII"]),
    row("gfx908", Cdna1, XNACK | SRAMECC, &["MI100"]),
    row("gfx909", Gcn5, XNACK, &[]),
    row("gfx90a", Cdna2, XNACK | SRAMECC, &["MI210", "MI250", "MI250X"]),
    row("gfx90c", Gcn5, XNACK, &[]),
    row("gfx940", Cdna3, XNACK | SRAMECC | RETIRED, &[]),
    row("gfx941", Cdna3, XNACK | SRAMECC | RETIRED, &[]),
    row("gfx942", Cdna3, XNACK | SRAMECC, &["MI300", "MI300A", "MI300X", "MI308X", "MI325X"]),
    row("gfx950", Cdna4, XNACK | SRAMECC, &["MI350", "MI350X", "MI355X"]),
    row("gfx1010", Rdna1, XNACK, &["RX 5700", "RX 5700 XT"]),
    row("gfx1011", Rdna1, XNACK, &["V520"]),
    row("gfx1012", Rdna1, XNACK, &["RX 5500", "W5500"]),
    row("gfx1013", Rdna1, XNACK, &[]),
    row("gfx1030", Rdna2, PLAIN, &["RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "W6800", "V620"]),
    row("gfx1031", Rdna2, PLAIN, &["RX 6700", "RX 6700 XT", "RX 6750 XT"]),
    row("gfx1032", Rdna2, PLAIN, &["RX 6600", "RX 6600 XT", "RX 6650 XT"]),
    row("gfx1033", Rdna2, PLAIN, &[]),
    row("gfx1034", Rdna2, PLAIN, &[]),
    row("gfx1035", Rdna2, PLAIN, &["680M"]),
    row("gfx1036", Rdna2, PLAIN, &[]),
    row("gfx1100", Rdna3, PLAIN, &["RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "W7900", "W7800"]),
    row("gfx1101", Rdna3, PLAIN, &["RX 7800 XT", "RX 7700 XT", "W7700", "V710"]),
    row("gfx1102", Rdna3, PLAIN, &["RX 7600", "RX 7700S"]),
    row("gfx1103", Rdna3, PLAIN, &["780M"]),
    row("gfx1150", Rdna3_5, PLAIN, &["Strix Point", "890M"]),
    row("gfx1151", Rdna3_5, PLAIN, &["Strix Halo", "Ryzen AI Max", "8060S"]),
    row("gfx1152", Rdna3_5, PLAIN, &[]),
    row("gfx1153", Rdna3_5, PLAIN, &[]),
    row("gfx1154", Rdna3_5, PLAIN, &[]),
    row("gfx1170", Gfx117, PLAIN, &[]),
    row("gfx1171", Gfx117, PLAIN, &[]),
    row("gfx1172", Gfx117, PLAIN, &[]),
    row("gfx1200", Rdna4, PLAIN, &["RX 9060", "RX 9060 XT"]),
    row("gfx1201", Rdna4, PLAIN, &["RX 9070", "RX 9070 XT", "R9700"]),
    row("gfx1250", Cdna5, XNACK | SRAMECC, &["MI450", "MI455X"]),
    row("gfx1251", Cdna5, XNACK | SRAMECC, &[]),
    row("gfx1310", Gfx13, PLAIN, &[]),
    row("gfx9-generic", Gcn5, XNACK, &[]),
    row("gfx9-4-generic", Cdna3, XNACK | SRAMECC, &[]),
    row("gfx10-1-generic", Rdna1, XNACK, &[]),
    row("gfx10-3-generic", Rdna2, PLAIN, &[]),
    row("gfx11-generic", Rdna3, PLAIN, &[]),
    row("gfx11-7-generic", Gfx117, PLAIN, &[]),
    row("gfx12-generic", Rdna4, PLAIN, &[]),
    row("gfx12-5-generic", Cdna5, PLAIN, &[]),
    row("gfx13-generic", Gfx13, PLAIN, &[]),
];
