//! One product for each processor, with the figures that a runtime reports of it.
//!
//! The figures are from ROCm's "AMD GPU specifications" page, save where a row says otherwise.

use crate::{Generation, Processor};

/// A product, as HIP's `hipDeviceProp_t` describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// The processor that it is built on.
    pub processor: Processor,
    /// Its name.
    pub name: &'static str,
    /// Its compute units. Of a card with two dies, each is a device.
    pub compute_units: u32,
    /// Its memory.
    pub memory_bytes: u64,
    /// Its L2 cache, of one XCD where there are several.
    pub l2_bytes: u32,
    /// The VGPR file of one compute unit, or of one WGP.
    pub vgpr_file_bytes: u32,
}

struct Row {
    processor: &'static str,
    name: &'static str,
    compute_units: u32,
    memory_gib: u64,
    l2_mib: u32,
    vgpr_file_kib: u32,
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    Row { processor: "gfx900", name: "AMD Instinct MI25", compute_units: 64, memory_gib: 16, l2_mib: 4, vgpr_file_kib: 256 },
    Row { processor: "gfx906", name: "AMD Instinct MI50", compute_units: 60, memory_gib: 32, l2_mib: 4, vgpr_file_kib: 256 },
    Row { processor: "gfx908", name: "AMD Instinct MI100", compute_units: 120, memory_gib: 32, l2_mib: 8, vgpr_file_kib: 256 },
    Row { processor: "gfx90a", name: "AMD Instinct MI210", compute_units: 104, memory_gib: 64, l2_mib: 8, vgpr_file_kib: 512 },
    Row { processor: "gfx942", name: "AMD Instinct MI300X", compute_units: 304, memory_gib: 192, l2_mib: 4, vgpr_file_kib: 512 },
    Row { processor: "gfx950", name: "AMD Instinct MI355X", compute_units: 256, memory_gib: 288, l2_mib: 4, vgpr_file_kib: 512 },
    Row { processor: "gfx1012", name: "AMD Radeon Pro W5500", compute_units: 22, memory_gib: 8, l2_mib: 4, vgpr_file_kib: 512 },
    Row { processor: "gfx1030", name: "AMD Radeon RX 6900 XT", compute_units: 80, memory_gib: 16, l2_mib: 4, vgpr_file_kib: 512 },
    Row { processor: "gfx1031", name: "AMD Radeon RX 6700 XT", compute_units: 40, memory_gib: 12, l2_mib: 3, vgpr_file_kib: 512 },
    Row { processor: "gfx1032", name: "AMD Radeon RX 6600 XT", compute_units: 32, memory_gib: 8, l2_mib: 2, vgpr_file_kib: 512 },
    Row { processor: "gfx1100", name: "AMD Radeon RX 7900 XTX", compute_units: 96, memory_gib: 24, l2_mib: 6, vgpr_file_kib: 768 },
    Row { processor: "gfx1101", name: "AMD Radeon RX 7800 XT", compute_units: 60, memory_gib: 16, l2_mib: 4, vgpr_file_kib: 768 },
    Row { processor: "gfx1102", name: "AMD Radeon RX 7600", compute_units: 32, memory_gib: 8, l2_mib: 2, vgpr_file_kib: 512 },
    // As AMD advertises it; the cache and VGPR sizes are unverified. This is the most host memory that it can be given.
    Row { processor: "gfx1151", name: "AMD Radeon 8060S", compute_units: 40, memory_gib: 96, l2_mib: 2, vgpr_file_kib: 768 },
    Row { processor: "gfx1200", name: "AMD Radeon RX 9060 XT", compute_units: 32, memory_gib: 16, l2_mib: 4, vgpr_file_kib: 768 },
    Row { processor: "gfx1201", name: "AMD Radeon RX 9070 XT", compute_units: 64, memory_gib: 16, l2_mib: 8, vgpr_file_kib: 768 },
];

impl Device {
    /// HIP's `multiProcessorCount`. On RDNA it counts WGPs, each of two compute units.
    pub fn multiprocessors(self) -> u32 {
        match self.processor.generation() {
            Generation::Gfx9 => self.compute_units,
            _ => self.compute_units / 2,
        }
    }

    /// HIP's `maxThreadsPerMultiProcessor`: four SIMDs, each full of waves of the default size.
    ///
    /// Source: `getMaxWavesPerEU` in LLVM's `AMDGPUBaseInfo.cpp`.
    pub fn threads_per_multiprocessor(self) -> u32 {
        let waves = match self.processor.name() {
            "gfx900" | "gfx906" | "gfx908" => 10,
            "gfx90a" | "gfx942" | "gfx950" => 8,
            "gfx1012" => 20,
            _ => 16,
        };
        4 * waves * self.processor.default_wave().lanes()
    }
}

impl Processor {
    /// A product built on it, if one has published figures.
    pub fn device(self) -> Option<Device> {
        let row = ROWS.iter().find(|row| row.processor == self.name())?;
        Some(Device {
            processor: self,
            name: row.name,
            compute_units: row.compute_units,
            memory_bytes: row.memory_gib << 30,
            l2_bytes: row.l2_mib << 20,
            vgpr_file_bytes: row.vgpr_file_kib << 10,
        })
    }

    /// Its own product, or else that of the most similar processor: one of its family, or of its
    /// line. [`Device::processor`] tells which.
    pub fn nearest_device(self) -> Device {
        let stand_in = match self.generation() {
            Generation::Gfx9 => "gfx900",
            Generation::Gfx10 => "gfx1030",
            Generation::Gfx11 => "gfx1100",
            Generation::Gfx12 | Generation::Gfx13 => "gfx1201",
            Generation::Gfx1250 => "gfx950",
        };
        let family = Processor::all().filter(|other| other.family() == self.family());
        std::iter::once(self)
            .chain(family)
            .chain(Processor::from_name(stand_in))
            .find_map(Processor::device)
            .expect("every stand-in has a row")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_has_a_device_or_a_stand_in() {
        for processor in Processor::all() {
            let nearest = processor.nearest_device();
            assert_eq!(nearest.processor == processor, processor.device().is_some());
        }
        let known = Processor::all().filter_map(Processor::device);
        assert_eq!(known.count(), ROWS.len());
    }

    #[test]
    fn rdna_counts_pairs_of_compute_units() {
        let count = |name| {
            Processor::from_name(name)
                .unwrap()
                .nearest_device()
                .multiprocessors()
        };
        assert_eq!(count("gfx942"), 304);
        assert_eq!(count("gfx1100"), 48);
    }
}
