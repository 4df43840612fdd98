//! The tokens of LLVM IR.

use logos::Logos;

/// The kind of a token. Keywords are all words, so that one unknown to us is still a token.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(source = [u8])]
#[logos(skip br"[ \t\r\n\x0c]+")]
#[logos(skip br";[^\r\n]*")]
#[logos(skip br"/\*[^*]*\*+([^*/][^*]*\*+)*/")]
pub(super) enum Token {
    #[regex(br"[a-zA-Z_][a-zA-Z0-9_.]*")]
    Word,
    /// A block's label or a metadata field's key, with its colon.
    #[regex(br"[-a-zA-Z$._0-9]+:")]
    #[regex(br#""[^"]*":"#)]
    Label,
    #[regex(br"%[-a-zA-Z$._0-9]+")]
    #[regex(br#"%"[^"]*""#)]
    Local,
    #[regex(br"@[-a-zA-Z$._0-9]+")]
    #[regex(br#"@"[^"]*""#)]
    Global,
    #[regex(br"\$[-a-zA-Z$._0-9]+")]
    #[regex(br#"\$"[^"]*""#)]
    Comdat,
    #[regex(br"![-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*")]
    MetadataName,
    #[regex(br"![0-9]+")]
    MetadataNumber,
    #[regex(br"#[0-9]+")]
    Group,
    #[regex(br"#dbg_[a-z_]+")]
    DebugRecord,
    #[regex(br"\^[0-9]+")]
    Summary,
    #[regex(br#""[^"]*""#)]
    String,
    #[regex(br"-?[0-9]+")]
    Integer,
    #[regex(br"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?")]
    #[regex(br"[-+]?0x[KLMHR]?[0-9a-fA-F]+(\.[0-9a-fA-F]*[pP][-+]?[0-9]+)?")]
    #[regex(br"[-+](inf|nan|qnan|snan)")]
    Float,
    #[token(b"...")]
    Ellipsis,
    /// One character of punctuation.
    #[regex(br"[=,()\[\]{}<>*!|:]")]
    Mark,
    End,
}
