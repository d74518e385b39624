//! The words and punctuation of the language.

use crate::source::Span;

/// One token. Its text is in the source.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    /// What it is.
    pub kind: Kind,
    /// Where it stands.
    pub span: Span,
}

/// The words that are keywords only where a name could not stand, as C programs may use them for names.
pub const KEYWORDS_IN_CONTEXT: [&str; 20] = [
    "as",
    "class",
    "constexpr",
    "decltype",
    "explicit",
    "friend",
    "import",
    "mutable",
    "namespace",
    "new",
    "nodiscard",
    "noexcept",
    "noreturn",
    "operator",
    "static_cast",
    "template",
    "test",
    "typename",
    "using",
    "variant",
];

macro_rules! tokens {
    (keywords { $($keyword:ident $word:literal)* } punctuation { $($mark:ident $text:literal)* }) => {
        /// What a token is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "most are named as they are spelled")]
        pub enum Kind {
            Identifier,
            Number,
            Character,
            Text,
            /// `f"`, which [`Kind::Fragment`]s and expressions in braces follow.
            OpenInterpolation,
            Fragment,
            /// `:.2f`
            FormatSpec,
            CloseInterpolation,
            End,
            $($keyword,)*
            $($mark,)*
        }

        impl Kind {
            /// The keyword spelled `word`, or else `Identifier`.
            pub fn of_word(word: &str) -> Kind {
                match word {
                    $($word => Kind::$keyword,)*
                    _ => Kind::Identifier,
                }
            }

            /// The punctuation spelled `text`.
            #[inline(always)]
            pub fn of_punctuation(text: &[u8]) -> Option<Kind> {
                $(if text == $text.as_bytes() { return Some(Kind::$mark) })*
                None
            }

            /// Whether it is a keyword.
            pub fn is_keyword(self) -> bool {
                matches!(self, $(Kind::$keyword)|*)
            }

            /// How a message names it.
            pub fn describe(self) -> &'static str {
                match self {
                    Kind::Identifier => "a name",
                    Kind::Number => "a number",
                    Kind::Character => "a character",
                    Kind::Text | Kind::OpenInterpolation | Kind::Fragment => "a string",
                    Kind::FormatSpec => "a format",
                    Kind::CloseInterpolation => "the end of the string",
                    Kind::End => "the end of the file",
                    $(Kind::$keyword => concat!("`", $word, "`"),)*
                    $(Kind::$mark => concat!("`", $text, "`"),)*
                }
            }
        }

        /// Every keyword, for "did you mean".
        pub fn keywords() -> &'static [&'static str] {
            &[$($word),*]
        }
    };
}

// There is no `>>` or `>>=`: the parser joins those, so that `>` can close a nested type.
tokens! {
    keywords {
        Auto "auto" Bool "bool" Break "break" Case "case" Catch "catch" Char "char" Const "const"
        Continue "continue" Default "default" Do "do" Double "double" Else "else" Enum "enum"
        Extern "extern" False "false" Float "float" For "for" Goto "goto" If "if"
        Inline "inline" Int "int" Long "long" Register "register" Return "return" Short "short"
        Signed "signed" Sizeof "sizeof" Static "static" Struct "struct" Switch "switch"
        Throw "throw" True "true" Try "try" Typedef "typedef" Union "union" Unsigned "unsigned" Void "void"
        Volatile "volatile" While "while"
    }
    punctuation {
        OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
        Semicolon ";" Comma "," Colon ":" ColonColon "::" Question "?" Dot "." Arrow "->" Ellipsis "..."
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Ampersand "&" Bar "|" Caret "^"
        Tilde "~" Bang "!" ShiftLeft "<<" AndAnd "&&" OrOr "||" PlusPlus "++" MinusMinus "--"
        Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" EqualEqual "==" BangEqual "!="
        Equal "=" PlusEqual "+=" MinusEqual "-=" StarEqual "*=" SlashEqual "/=" PercentEqual "%="
        AmpersandEqual "&=" BarEqual "|=" CaretEqual "^=" ShiftLeftEqual "<<="
    }
}
