//! `printf` and `assert` in a module that only declares the device library's functions.

use wavegate_ir::{Call, Operand, TypeId};

use super::TO_STDERR;
use crate::bits::bits;
use crate::decode::Decoder;
use crate::group::Group;
use crate::memory::Address;
use crate::register::Reg;
use crate::report::{Halt, Ran};
use crate::wave::Wave;

/// No longer string is printed.
const MAX_STRING_BYTES: u64 = 1 << 16;

type Function = fn(&mut Wave, &mut Group, &[u64]) -> Ran<u64>;

/// Decodes `call` if it is one of those functions.
pub(crate) fn decode(d: &mut Decoder, call: &Call, ty: TypeId) -> Ran<Option<Vec<Reg>>> {
    let function: Function = match (
        d.module.callee_name(call).unwrap_or_default(),
        call.args.len(),
    ) {
        ("__ockl_printf_begin", 1) | ("__ockl_fprintf_stdout_begin", 0) => {
            |_, group, _| begin(group, 0)
        }
        ("__ockl_fprintf_stderr_begin", 0) => |_, group, _| begin(group, TO_STDERR),
        ("__ockl_printf_append_args" | "__ockl_fprintf_append_args", 10) => append_arguments,
        ("__ockl_printf_append_string_n" | "__ockl_fprintf_append_string_n", 4) => append_string,
        ("__assert_fail" | "__assertfail", 4 | 5) => fail_assertion,
        _ => return Ok(None),
    };
    each_lane(d, &call.args, ty, function).map(Some)
}

fn each_lane(
    d: &mut Decoder,
    operands: &[Operand],
    ty: TypeId,
    function: Function,
) -> Ran<Vec<Reg>> {
    let inputs = operands
        .iter()
        .map(|operand| d.scalar(operand))
        .collect::<Ran<Vec<_>>>()?;
    let results = d.fresh(ty)?;
    let outputs = results.clone();
    d.effect(&inputs.clone(), &results, move |wave, group| {
        let mut values = [0; 64];
        for lane in bits(wave.exec) {
            let arguments: Vec<u64> = inputs.iter().map(|&input| wave.lane(input, lane)).collect();
            let exec = std::mem::replace(&mut wave.exec, 1 << lane);
            values[lane] = function(wave, group, &arguments)?;
            wave.exec = exec;
        }
        outputs
            .iter()
            .for_each(|&output| wave.set_lanes(output, &values));
        Ok(())
    });
    Ok(results)
}

fn begin(group: &mut Group, control: u64) -> Ran<u64> {
    let id = group.begin_message()?;
    group.append_to_message(id, [control]);
    Ok(id)
}

fn finish(group: &mut Group, id: u64, is_last: u64) -> u64 {
    if is_last != 0 {
        group.end_message(id)
    } else {
        id
    }
}

/// The operands are the id, a count, seven values, and whether these are the last.
fn append_arguments(_: &mut Wave, group: &mut Group, arguments: &[u64]) -> Ran<u64> {
    let values = arguments[2..9].iter().copied();
    group.append_to_message(arguments[0], values.take(arguments[1] as usize));
    Ok(finish(group, arguments[0], arguments[9]))
}

/// The operands are the id, a pointer, a length, and whether this is the last.
fn append_string(wave: &mut Wave, group: &mut Group, arguments: &[u64]) -> Ran<u64> {
    let mut bytes = string(wave, group, arguments[1], arguments[2])?;
    bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    let words = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word));
    group.append_to_message(arguments[0], words);
    Ok(finish(group, arguments[0], arguments[3]))
}

/// The operands are the condition's text, the file, the line and the function.
fn fail_assertion(wave: &mut Wave, group: &mut Group, arguments: &[u64]) -> Ran<u64> {
    let mut text = |index: usize| {
        let bytes = string(wave, group, arguments[index], MAX_STRING_BYTES)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (condition, file) = (text(0)?, text(1)?);
    Err(Halt::trap(format!(
        "the assertion `{condition}` at {file}:{} failed",
        arguments[2]
    )))
}

/// The bytes at the flat `pointer` of the only active lane, up to a zero or `most` of them.
fn string(wave: &mut Wave, group: &mut Group, pointer: u64, most: u64) -> Ran<Vec<u8>> {
    let mut bytes = Vec::new();
    let start = Address::of(wavegate_ir::space::FLAT, pointer);
    while pointer != 0 && (bytes.len() as u64) < most.min(MAX_STRING_BYTES) {
        match group.read_byte(wave, start.plus(bytes.len() as u64))? {
            0 => break,
            byte => bytes.push(byte),
        }
    }
    Ok(bytes)
}
