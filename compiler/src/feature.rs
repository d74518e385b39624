//! The parts of the library that a host may be built without, and the services beneath them.
//!
//! The compiler has the DScript of every part, and none of the crates that do the work. An
//! [`Interface`](crate::host::Interface) says which of them its host has.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::bytecode::{Import, Module, Signature};
use crate::scalar::Class;
use crate::service::Service;

/// A Cargo feature of the `dsvm` crate that adds to the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Feature {
    Json,
    Regex,
    Time,
}

impl Feature {
    /// Its line in a `.dsi` file. Bytecode files hold this text, so it must not change.
    pub fn declaration(self) -> String {
        format!("feature {self};")
    }

    /// Those whose services `module` calls.
    pub fn used_by(module: &Module) -> impl Iterator<Item = Feature> {
        Feature::VARIANTS.iter().copied().filter(|&feature| {
            module.imports.iter().any(|import| {
                matches!(import, Import::Service(Service::Feature(op)) if op.feature() == feature)
            })
        })
    }
}

/// The type of a parameter or of the result of a [`FeatureOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are DScript's")]
pub enum Operand {
    Void,
    Bool,
    Int,
    Long,
    Double,
    View,
    String,
    IntSpan,
    LongSpan,
    LongList,
    StringList,
}

impl Operand {
    fn classes(self) -> &'static [Class] {
        use Operand::*;
        match self {
            Void => &[],
            Bool | Int => &[Class::I32],
            Long => &[Class::I64],
            Double => &[Class::F64],
            View | String | IntSpan | LongSpan => &[Class::Ptr, Class::I32],
            LongList | StringList => &[Class::Ptr],
        }
    }
}

macro_rules! operations {
    ($($feature:ident $name:ident($($param:ident),*) -> $result:ident $meaning:literal;)*) => {
        /// A service of a [`Feature`]. The library calls `JsonRead` as `__json_read`. An instant is
        /// in microseconds since 1970.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, Serialize, Deserialize)]
        #[strum(serialize_all = "snake_case")]
        pub enum FeatureOp { $(#[doc = $meaning] $name),* }

        impl FeatureOp {
            /// The feature that it needs.
            pub fn feature(self) -> Feature {
                match self { $(FeatureOp::$name => Feature::$feature),* }
            }

            /// Its parameters and its result.
            pub fn operands(self) -> (&'static [Operand], Operand) {
                match self { $(FeatureOp::$name => (&[$(Operand::$param),*], Operand::$result)),* }
            }
        }
    };
}

operations! {
    Json JsonRead(View, LongList, StringList) -> Void "Appends the tokens of a document, and its keys and strings.";
    Json JsonNumber(Long) -> Double "The number whose bits follow a token.";
    Json JsonQuote(View) -> String "Text as a JSON string.";
    Regex RegexGroupCount(View) -> Int "How many groups a pattern has, the whole match included.";
    Regex RegexGroupNamed(View, View) -> Int "The number of a pattern's group, or -1.";
    Regex RegexSearch(View, View, Int, IntSpan) -> Bool "Looks for a pattern in text from a position, and gives the bounds of as many groups as fit.";
    Time TimeZone(View) -> String "The usual spelling of a zone.";
    Time TimeOf(LongSpan, View) -> Long "The instant of a year, month, day, hour, minute and second in a zone.";
    Time TimePart(Long, View, Int) -> Int "One calendar part of an instant in a zone.";
    Time TimeAdd(Long, View, Long, Long) -> Long "An instant, so many months and days later in a zone.";
    Time TimeRead(View, View, LongSpan) -> String "Reads RFC 3339, with a default zone. Stores the instant, and returns the zone.";
    Time TimeReadAs(View, View, View, LongSpan) -> String "The same, with a `strptime` format after the text.";
    Time TimeWrite(Long, View) -> String "An instant in a zone, as RFC 3339.";
    Time TimeWriteAs(Long, View, View) -> String "The same, by a `strftime` format.";
    Time DurationRead(View) -> Long "The microseconds in text such as `1h 30m`.";
    Time DurationWrite(Long) -> String "Microseconds as such text.";
}

impl FeatureOp {
    pub(crate) fn signature(self) -> Signature {
        let (params, result) = self.operands();
        let params = params.iter().flat_map(|param| param.classes()).copied().collect();
        Signature { params, results: result.classes().into() }
    }

    pub(crate) fn allocates(self) -> bool {
        self == FeatureOp::JsonRead || self.operands().1 == Operand::String
    }
}
