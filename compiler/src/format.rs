//! `printf` formats: parsed and checked at compile time, applied at run time.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::scalar::Class;

/// A parsed format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format {
    /// The text and the conversions, in order.
    pub pieces: Vec<Piece>,
}

/// A part of a [`Format`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    /// Bytes to copy.
    Text(Vec<u8>),
    /// One value to write.
    Value(Spec),
}

/// How one value is written: `%-8.3f` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spec {
    /// What kind of value, and in what notation.
    pub conversion: Conversion,
    /// The flags.
    pub flags: Flags,
    /// The least number of characters.
    pub width: Option<Count>,
    /// The number of digits, or the most bytes of text.
    pub precision: Option<Count>,
    /// For an integer, how many of its bits count: 8 for `hh`, 16 for `h`, 64 for `l`, else 32.
    pub integer_bits: u8,
}

/// The flags of a [`Spec`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flags {
    /// `-`: pad on the right.
    pub left: bool,
    /// `+`: always write a sign.
    pub plus: bool,
    /// A space: write one where the sign would be.
    pub space: bool,
    /// `#`: write `0x`, or keep the decimal point.
    pub alternate: bool,
    /// `0`: pad with zeros.
    pub zero: bool,
    /// The conversion letter is a capital.
    pub upper: bool,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Count {
    /// Written in the format.
    Fixed(u32),
    /// `*`: an `int` argument before the value.
    Argument,
}

/// What kind of value a [`Spec`] takes, and its notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Conversion {
    /// `%d`
    Signed,
    /// `%u`
    Unsigned,
    /// `%o`
    Octal,
    /// `%x`
    Hex,
    /// `%c`
    Char,
    /// `%f`
    Fixed,
    /// `%e`
    Exponent,
    /// `%g`
    General,
    /// `%a`
    HexFloat,
    /// `%s` of text.
    Text,
    /// `%s` of a `char` array, which ends at its first zero.
    TerminatedText,
    /// How `print` writes a `bool`.
    Bool,
    /// How `print` writes a `float`: the fewest digits that read back as the same value.
    ShortestFloat,
    /// How `print` writes a `double`.
    ShortestDouble,
}

impl Conversion {
    /// The registers of the value.
    pub fn classes(self) -> &'static [Class] {
        use Conversion::*;
        match self {
            Signed | Unsigned | Octal | Hex | Char | Bool => &[Class::I64],
            Fixed | Exponent | General | HexFloat | ShortestDouble => &[Class::F64],
            ShortestFloat => &[Class::F32],
            Text | TerminatedText => &[Class::Ptr, Class::I32],
        }
    }

    fn letter(self) -> char {
        use Conversion::*;
        match self {
            Signed => 'd',
            Unsigned => 'u',
            Octal => 'o',
            Hex => 'x',
            Char => 'c',
            Fixed => 'f',
            Exponent => 'e',
            General | ShortestFloat | ShortestDouble => 'g',
            HexFloat => 'a',
            Text | TerminatedText | Bool => 's',
        }
    }
}

impl Spec {
    /// `conversion` with no flags, width or precision, for all 64 bits of an integer.
    pub fn plain(conversion: Conversion) -> Spec {
        Spec { conversion, flags: Flags::default(), width: None, precision: None, integer_bits: 64 }
    }

    /// How many `*` arguments come before the value.
    pub fn star_count(&self) -> usize {
        [self.width, self.precision].iter().filter(|&&count| count == Some(Count::Argument)).count()
    }
}

impl Format {
    /// Parses a C format, or says what is wrong with it.
    pub fn parse(mut rest: &[u8]) -> Result<Format, String> {
        let mut format = Format::default();
        while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
            format.push_text(&rest[..percent]);
            rest = &rest[percent + 1..];
            if let Some(after) = rest.strip_prefix(b"%") {
                format.push_text(b"%");
                rest = after;
            } else {
                format.pieces.push(Piece::Value(parse_spec(&mut rest)?));
            }
        }
        format.push_text(rest);
        Ok(format)
    }

    /// Appends literal text.
    pub fn push_text(&mut self, text: &[u8]) {
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            Some(Piece::Text(earlier)) => earlier.extend(text),
            _ => self.pieces.push(Piece::Text(text.to_vec())),
        }
    }

    /// The conversions.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Value(spec) => Some(spec),
        })
    }

    /// The registers of all arguments.
    pub fn argument_classes(&self) -> impl Iterator<Item = Class> {
        self.specs().flat_map(|spec| {
            let stars = std::iter::repeat_n(Class::I32, spec.star_count());
            stars.chain(spec.conversion.classes().iter().copied())
        })
    }
}

impl fmt::Display for Format {
    /// An outline for listings, without flags and widths.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(&String::from_utf8_lossy(text)),
            Piece::Value(spec) => write!(f, "%{}", spec.conversion.letter()),
        })
    }
}

fn eat(rest: &mut &[u8], prefix: &str) -> bool {
    rest.strip_prefix(prefix.as_bytes()).map(|after| *rest = after).is_some()
}

/// `flags* width? ('.' precision?)? size? letter`, after the `%`.
fn parse_spec(rest: &mut &[u8]) -> Result<Spec, String> {
    let mut flags = Flags::default();
    loop {
        let flag = match rest.first() {
            Some(b'-') => &mut flags.left,
            Some(b'+') => &mut flags.plus,
            Some(b' ') => &mut flags.space,
            Some(b'#') => &mut flags.alternate,
            Some(b'0') => &mut flags.zero,
            _ => break,
        };
        *flag = true;
        *rest = &rest[1..];
    }
    let width = parse_count(rest)?;
    let precision = match eat(rest, ".") {
        true => parse_count(rest)?.or(Some(Count::Fixed(0))),
        false => None,
    };
    let sizes = [("hh", 8), ("h", 16), ("ll", 64), ("l", 64), ("z", 64), ("j", 64), ("t", 64)];
    let integer_bits = sizes.iter().find(|size| eat(rest, size.0)).map_or(32, |size| size.1);

    let Some(&letter) = rest.first() else {
        return Err("the format ends inside a conversion; write `%%` for a percent sign".into());
    };
    let conversion = match letter {
        b'd' | b'i' => Conversion::Signed,
        b'u' => Conversion::Unsigned,
        b'o' => Conversion::Octal,
        b'x' | b'X' => Conversion::Hex,
        b'c' => Conversion::Char,
        b'f' | b'F' => Conversion::Fixed,
        b'e' | b'E' => Conversion::Exponent,
        b'g' | b'G' => Conversion::General,
        b'a' | b'A' => Conversion::HexFloat,
        b's' => Conversion::Text,
        b'p' => return Err("`%p` is not supported: a script cannot see addresses".into()),
        _ => {
            let letter: String = String::from_utf8_lossy(rest).chars().take(1).collect();
            let letter = letter.escape_debug();
            return Err(format!("`%{letter}` is not a conversion; write `%%` for a percent sign"));
        }
    };
    flags.upper = letter.is_ascii_uppercase();
    *rest = &rest[1..];
    Ok(Spec { conversion, flags, width, precision, integer_bits })
}

fn parse_count(rest: &mut &[u8]) -> Result<Option<Count>, String> {
    if eat(rest, "*") {
        return Ok(Some(Count::Argument));
    }
    let (digits, after) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *rest = after;
    match String::from_utf8_lossy(digits).parse() {
        _ if digits.is_empty() => Ok(None),
        Ok(count) if count <= limits::FORMAT_WIDTH => Ok(Some(Count::Fixed(count))),
        _ => Err(format!("a width or precision may be at most {}", limits::FORMAT_WIDTH)),
    }
}
