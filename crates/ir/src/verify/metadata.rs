//! The fields that LLVM's parser requires of debug nodes.

use crate::{MetadataNode, Module};

/// The fields marked `REQUIRED` in `LLParser.cpp` of every release from 19 on.
fn required_fields(kind: &str) -> &'static [&'static str] {
    match kind {
        "DILocation" | "DILexicalBlock" | "DILocalVariable" | "DINamespace" => &["scope"],
        "DILexicalBlockFile" => &["scope", "discriminator"],
        "DIFile" => &["filename", "directory"],
        "DICompileUnit" => &["file"],
        "DISubroutineType" => &["types"],
        "DICompositeType" => &["tag"],
        "DIDerivedType" => &["tag", "baseType"],
        "DIEnumerator" => &["name", "value"],
        "DIGlobalVariableExpression" => &["var", "expr"],
        "DIImportedEntity" => &["tag", "scope"],
        _ => &[],
    }
}

/// The fault of `node`, if it lacks such a field.
pub(super) fn check(module: &Module, node: &MetadataNode) -> Option<String> {
    let kind = module.text(node.kind);
    let is_missing = |name: &&&str| {
        node.fields
            .iter()
            .all(|field| module.text(field.key) != **name)
    };
    let missing = required_fields(kind).iter().find(is_missing)?;
    Some(format!("a `{kind}` needs the field `{missing}`"))
}
