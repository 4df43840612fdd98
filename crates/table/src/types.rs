//! The two spellings of a type: LLVM's (`<4 x float>`) and the short one of intrinsic suffixes (`v4f32`).

const FLOATS: [(&str, &str); 7] = [
    ("half", "f16"),
    ("bfloat", "bf16"),
    ("float", "f32"),
    ("double", "f64"),
    ("fp128", "f128"),
    ("x86_fp80", "f80"),
    ("ppc_fp128", "ppcf128"),
];

/// The length and the element type of a vector in LLVM's spelling.
pub fn vector(ty: &str) -> Option<(u32, &str)> {
    let (length, element) = ty.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
    Some((length.parse().ok()?, element))
}

/// The members of a struct, in either spelling.
pub fn members(ty: &str) -> Option<Vec<&str>> {
    let inner = ty.strip_prefix('{')?.strip_suffix('}')?;
    Some(inner.split([',', '+']).map(str::trim).collect())
}

/// The short spelling of `ty`, which holds no space or comma. A short spelling is left as it is.
pub fn shorten(ty: &str) -> String {
    if let Some((length, element)) = vector(ty) {
        format!("v{length}{}", shorten(element))
    } else if let Some(members) =
        members(ty).filter(|members| members.iter().all(|ty| !ty.contains('{')))
    {
        format!(
            "{{{}}}",
            members
                .into_iter()
                .map(shorten)
                .collect::<Vec<_>>()
                .join("+")
        )
    } else if ty == "ptr" {
        "p0".to_owned()
    } else if let Some(space) = ty
        .strip_prefix("ptr addrspace(")
        .and_then(|rest| rest.strip_suffix(')'))
    {
        format!("p{space}")
    } else if let Some((_, short)) = FLOATS.iter().find(|(long, _)| *long == ty) {
        (*short).to_owned()
    } else {
        ty.replace([' ', ','], "_")
    }
}

/// LLVM's spelling of the short type `ty`.
pub fn spell(ty: &str) -> String {
    if let Some(members) = members(ty).filter(|members| members.iter().all(|ty| !ty.contains('{')))
    {
        return format!(
            "{{ {} }}",
            members
                .into_iter()
                .map(spell)
                .collect::<Vec<_>>()
                .join(", ")
        );
    }
    let numbered = |prefix| {
        let rest = ty.strip_prefix(prefix)?;
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then(|| rest.split_at(digits))
    };
    match (numbered('v'), numbered('p')) {
        (Some((length, element)), _) if !element.starts_with('v') => {
            format!("<{length} x {}>", spell(element))
        }
        (_, Some(("0", ""))) => "ptr".to_owned(),
        (_, Some((space, ""))) => format!("ptr addrspace({space})"),
        _ => FLOATS
            .iter()
            .find(|(_, short)| *short == ty)
            .map_or(ty, |(long, _)| long)
            .to_owned(),
    }
}

/// The length and the element of a vector in the short spelling.
pub fn short_vector(ty: &str) -> Option<(u32, &str)> {
    let rest = ty.strip_prefix('v')?;
    let (length, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    Some((length.parse().ok()?, element))
}

/// The width of an integer in the short spelling.
pub fn int_bits(ty: &str) -> Option<u32> {
    ty.strip_prefix('i')?.parse().ok()
}

/// The short type `ty` as it stands in the name of an intrinsic.
pub fn mangled(ty: &str) -> String {
    members(ty).map_or_else(
        || ty.to_owned(),
        |members| format!("sl_{}s", members.concat()),
    )
}

/// The measured short type that LLVM legalises as it does `ty`, in target-independent code: a long vector
/// is split into short ones, and an odd integer is widened or split.
pub fn nearest(ty: &str) -> String {
    if let Some(space) = ty.strip_prefix('p').and_then(|number| number.parse().ok()) {
        return format!("p{}", nearest_space(space));
    }
    if let Some((length, element)) = short_vector(ty) {
        return match int_bits(element) {
            Some(65..) => "v2i128".to_owned(),
            Some(bits) if !matches!(bits, 1 | 8 | 16 | 32 | 64) => "v4i4".to_owned(),
            _ if length == 1 => element.to_owned(),
            _ if length == 2 || element == "f128" || element.starts_with('p') => {
                format!("v2{element}")
            }
            _ => format!("v4{element}"),
        };
    }
    match int_bits(ty) {
        None | Some(1 | 8 | 16 | 32 | 64 | 128) => ty,
        Some(..32) => "i24",
        Some(..64) => "i48",
        Some(..128) => "i96",
        Some(_) => "i256",
    }
    .to_owned()
}

/// `ty` with its pointers in the usual address space of their width. Code that only moves a pointer cannot tell.
pub(crate) fn with_usual_pointers(ty: &str) -> String {
    if let Some((length, element)) = short_vector(ty) {
        return format!("v{length}{}", with_usual_pointers(element));
    }
    match ty
        .strip_prefix('p')
        .and_then(|space| space.parse::<u32>().ok())
    {
        Some(2 | 5 | 6) => "p3",
        Some(0 | 4 | 129..) => "p1",
        _ => ty,
    }
    .to_owned()
}

/// The measured address space that LLVM treats as it does `space`. `AMDGPUAddrSpace.h` defines none above 128.
pub(crate) fn nearest_space(space: u32) -> u32 {
    if space > 128 {
        crate::Construct::OTHER_SPACE
    } else {
        space
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_round_trip() {
        for (long, short) in [
            ("i24", "i24"),
            ("ptr", "p0"),
            ("<2 x ptr addrspace(3)>", "v2p3"),
            ("<16 x bfloat>", "v16bf16"),
            ("{ <4 x float>, i32 }", "{v4f32+i32}"),
            ("void", "void"),
        ] {
            assert_eq!(shorten(long), short);
            assert_eq!(shorten(short), short);
            assert_eq!(spell(short), long);
        }
    }
}
