//! Fingerprints of initialisers, by which a reload tells one that was edited from one that was not.
//!
//! It goes by what the author wrote, and by the values of the constants named there. So inserting a
//! field or a variant, widening a type and reformatting are not edits.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::check::Checker;
use crate::check::tree::Expr;
use crate::check::types::TypeId;
use crate::scalar::as_f32;
use crate::syntax::{self, ast};

pub type Fingerprint = DefaultHasher;

const ZEROS: [&str; 7] = ["0", "0.0", "0.0f", "false", "\"\"", "null", "nullptr"];

impl<'s> Checker<'_, 's> {
    /// Notes the value of a constant that an initialiser names.
    pub fn note_constant(&mut self, value: impl Hash) {
        if let Some(global) = &mut self.context.initializing {
            value.hash(&mut global.constants_used);
        }
    }

    /// That of the initialiser which has just been checked. It is zero if it might as well be left out.
    pub fn fingerprint(
        &self,
        written: &ast::Expr<'s>,
        value: &Expr,
        declared: TypeId,
        mut constants_used: Fingerprint,
    ) -> u64 {
        let text = match value.bits() {
            Some(0) if declared.as_enum().is_none() => return 0,
            Some(bits) if declared.as_enum().is_none() => {
                constants_used = Fingerprint::default();
                vec![number(value, bits)]
            }
            _ => self.tokens(written, declared),
        };
        if text == ["{", "}"] || text == ["\"\""] {
            return 0;
        }
        text.hash(&mut constants_used);
        constants_used.finish().max(1)
    }

    /// Those of `written`, without the commas and the zeros that could be left out before a `}`.
    fn tokens(&self, written: &ast::Expr<'s>, ty: TypeId) -> Vec<String> {
        let (mut tokens, mut depth) = (Vec::<String>::new(), 0);
        for token in syntax::spellings(self.sources.text(written.span)) {
            depth += i32::from(token == "{") - i32::from(token == "}");
            // A zero in a list is an element.
            let fills_with_zeros = self.types.default_parts(ty) == 0
                && !self.is_wrapper(ty)
                && self.library_element(ty).is_none()
                && (!self.types.has_handles(ty) || (depth == 0 && self.types.is_aggregate(ty)));
            while token == "}"
                && let [.., before, last] = &tokens[..]
                && (last == ","
                    || (fills_with_zeros
                        && ZEROS.contains(&&**last)
                        && (before == "," || before == "{")))
            {
                tokens.pop();
            }
            tokens.push(token.to_owned());
        }
        tokens
    }
}

/// The same text for one number in any type that holds it.
fn number(value: &Expr, bits: u64) -> String {
    match value.integer() {
        Some(integer) => integer.to_string(),
        None if value.ty == TypeId::FLOAT => as_f32(bits).to_string(),
        None => f64::from_bits(bits).to_string(),
    }
}

/// That of `text` alone, whatever its spaces and comments.
pub fn fingerprint_of_text(text: &str) -> u64 {
    let mut fingerprint = Fingerprint::default();
    syntax::spellings(text).for_each(|token| token.hash(&mut fingerprint));
    fingerprint.finish()
}
