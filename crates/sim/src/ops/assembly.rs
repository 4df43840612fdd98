//! Inline assembly: direct copies, waits, barriers and the moves into M0 that copies need.

use wavegate_ir::asm::{Role, Statement};
use wavegate_ir::{InlineAsm, Operand, TypeId, space};

use super::buffer::Buffer;
use super::control;
use super::copy::{Destination, copy};
use crate::copies::Counter;
use crate::decode::{Decoder, Pointer};
use crate::program::Reg;
use crate::report::{Halt, Ran};

pub(super) fn decode(
    d: &mut Decoder,
    asm: &InlineAsm,
    args: &[Operand],
    ty: TypeId,
) -> Ran<Vec<Reg>> {
    let constraints = asm.constraint_list();
    let outputs = constraints
        .iter()
        .filter(|each| each.role == Role::Output)
        .count();
    let inputs = || {
        constraints
            .iter()
            .filter(|each| each.role == Role::Input)
            .zip(args)
    };
    if let Some((_, value)) = inputs().find(|(constraint, _)| constraint.code == "{m0}") {
        let register = d.scalar(value)?;
        set_m0(d, register);
    }
    for statement in asm.statements() {
        let unknown = Halt::NotSimulated(format!(
            "the assembly `{} {}`",
            statement.mnemonic,
            statement.words.join(" ")
        ));
        Assembly {
            d,
            args,
            outputs,
            words: &statement.words,
            unknown,
        }
        .statement(statement.mnemonic)?;
    }
    // An output that no statement writes is the input that is tied to it.
    let tied = (0..outputs).map(|output| {
        inputs()
            .find(|(constraint, _)| constraint.code.parse() == Ok(output))
            .map(|(_, value)| value)
    });
    let tied: Vec<_> = tied
        .collect::<Option<_>>()
        .ok_or_else(|| Halt::NotSimulated("assembly with a result".into()))?;
    let registers = tied
        .into_iter()
        .map(|value| d.registers(value))
        .collect::<Ran<Vec<_>>>()?
        .concat();
    if registers.len() == d.widths(ty)?.len() {
        Ok(registers)
    } else {
        Err(Halt::NotSimulated("assembly with a result".into()))
    }
}

fn set_m0(d: &mut Decoder, register: Reg) {
    d.effect(&[register], move |wave, _| {
        wave.m0 = wave.first(register) as u32;
        Ok(())
    });
}

struct Assembly<'a, 'd> {
    d: &'a mut Decoder<'d>,
    args: &'a [Operand],
    outputs: usize,
    words: &'a [&'a str],
    unknown: Halt,
}

impl Assembly<'_, '_> {
    fn statement(&mut self, mnemonic: &str) -> Ran {
        match (mnemonic, self.words) {
            (
                "s_nop" | "s_setprio" | "s_sleep" | "s_waitcnt_vscnt" | "s_wait_dscnt"
                | "s_wait_loadcnt" | "s_wait_storecnt" | "s_wait_kmcnt",
                _,
            ) => {}
            ("s_barrier", _) => control::barrier(self.d),
            ("s_trap", _) => return Err(control::trap()),
            ("s_wait_asynccnt", [count]) => {
                control::wait(self.d, Counter::Async, self.number(count)? as u64)
            }
            ("s_waitcnt", [bits]) if !bits.contains('(') => {
                control::encoded_wait(self.d, self.number(bits)? as u64)?
            }
            ("s_waitcnt", _) => {
                if let Some(count) = self
                    .words
                    .iter()
                    .find_map(|word| word.strip_prefix("vmcnt(")?.split(')').next())
                {
                    control::wait(self.d, Counter::Memory, self.number(count)? as u64);
                }
            }
            ("s_mov_b32", ["m0", value]) => self
                .register(value)
                .map(|register| set_m0(self.d, register))?,
            _ => self.direct_copy(mnemonic)?,
        }
        Ok(())
    }

    fn direct_copy(&mut self, mnemonic: &str) -> Ran {
        let size = match mnemonic.rsplit('_').next() {
            Some("ubyte") => 1,
            Some("ushort") => 2,
            Some("dword") => 4,
            Some("dwordx3") => 12,
            Some("dwordx4") => 16,
            _ => return Err(self.unknown.clone()),
        };
        let offset = self
            .words
            .iter()
            .find_map(|word| word.strip_prefix("offset:"))
            .map_or(Ok(0), |offset| self.number(offset))?;
        let has = |word| self.words.contains(&word);
        let is_global = mnemonic.starts_with("global_load_");
        let source = match *self.words {
            _ if !mnemonic.contains("_lds_") && !has("lds") => return Err(self.unknown.clone()),
            [address, "off", ..] if is_global => Pointer::Plain {
                space: space::GLOBAL,
                address: self.register(address)?,
            },
            [lane, base, ..] if is_global => {
                let inputs = [self.register(lane)?, self.register(base)?];
                Pointer::Plain {
                    space: space::GLOBAL,
                    address: self.d.map(inputs, |[lane, base]| base.wrapping_add(lane)),
                }
            }
            [lane, descriptor, wave, ..] if mnemonic.starts_with("buffer_load_") => {
                let by_index = has("idxen");
                let by_offset = has("offen");
                let mut per_lane = if lane == "off" {
                    Vec::new()
                } else {
                    self.d.split(&self.argument(lane)?, 32)?
                }
                .into_iter();
                let index = by_index.then(|| per_lane.next()).flatten();
                let lane_offset = by_offset.then(|| per_lane.next()).flatten();
                let &[low, high] = &self.d.split(&self.argument(descriptor)?, 64)?[..] else {
                    return Err(self.unknown.clone());
                };
                let lane_offset = lane_offset.unwrap_or_else(|| self.d.constant(0));
                let mut buffer = Buffer::at(self.d, [low, high], lane_offset)?;
                (buffer.index, buffer.wave_offset) = (index, self.register(wave)?);
                Pointer::Buffer(buffer)
            }
            _ => return Err(self.unknown.clone()),
        };
        copy(
            self.d,
            source,
            Destination::M0,
            (size, offset as i32),
            false,
        )
    }

    fn argument(&self, word: &str) -> Ran<Operand> {
        Statement::operand(word)
            .and_then(|number| self.args.get(number.checked_sub(self.outputs)?))
            .copied()
            .ok_or_else(|| self.unknown.clone())
    }

    fn number(&self, word: &str) -> Ran<i64> {
        let bound = || Some(self.d.module.int(self.argument(word).ok()?.value)? as i32 as i64);
        let written = word.strip_prefix("0x").map_or_else(
            || word.parse().ok(),
            |digits| i64::from_str_radix(digits, 16).ok(),
        );
        written.or_else(bound).ok_or_else(|| self.unknown.clone())
    }

    fn register(&mut self, word: &str) -> Ran<Reg> {
        match self.argument(word) {
            Ok(operand) => self.d.scalar(&operand),
            Err(_) => Ok(self.d.constant(self.number(word)? as u32 as u64)),
        }
    }
}
