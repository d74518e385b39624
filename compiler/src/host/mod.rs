//! What a host offers to scripts, as far as the compiler needs to know.
//!
//! An [`Interface`] can be written as text and read back: that is a `.dsi` file.

mod read;
mod types;
mod validate;
mod write;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use read::{parse_field, parse_function, parse_type};
pub use types::{FieldKind, HostEnum, HostField, HostSignature, HostStruct, HostType};
pub use write::function_declaration;

use serde::{Deserialize, Serialize};

use crate::feature::Feature;

/// The position of a function among those of an [`Interface`], in the order of their addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostFunctionId(pub u32);

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum HostItem {
    /// One or more functions, no two with the same parameters.
    Functions(Vec<(HostFunctionId, HostSignature)>),
    /// A number or a `bool`, as it lies in a register.
    Number(HostType, u64),
    /// A `string` constant.
    Text(String),
    /// A variant of each of these enums, with its value there.
    Variant(Vec<(String, i32)>),
    /// An enum.
    Enum(HostEnum),
    /// A struct, or an opaque type.
    Struct(HostStruct),
}

/// Why something cannot be added to an [`Interface`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A script could not write this name.
    InvalidName(String),
    /// This name, or this function's name and parameters, already stand for something.
    Conflict(String),
    /// It is malformed, or scripts could not use it safely, for this reason.
    Invalid(String),
}

/// The names that a host has registered. The compiler looks up only those that a script uses.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    items: HashMap<String, HostItem>,
    function_count: u32,
    /// Whether scripts may call `printf`, `print`, `puts` and `putchar`.
    pub allows_output: bool,
    /// The optional parts of the library that the host was built with.
    pub features: BTreeSet<Feature>,
}

impl Interface {
    /// What `name` stands for.
    pub fn get(&self, name: &str) -> Option<&HostItem> {
        self.items.get(name)
    }

    /// Whether `name` is a type.
    pub fn is_type(&self, name: &str) -> bool {
        matches!(self.get(name), Some(HostItem::Struct(_) | HostItem::Enum(_)))
    }

    /// How many functions it has.
    pub fn function_count(&self) -> usize {
        self.function_count as usize
    }

    /// Every name, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.items.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    /// Says why `name` cannot be given a meaning, if it cannot.
    pub fn check_free(&self, name: &str) -> Result<(), Refusal> {
        if !crate::is_identifier(name)
            || crate::check::built_in_type_names().any(|taken| taken == name)
        {
            return Err(Refusal::InvalidName(name.to_owned()));
        }
        if self.items.contains_key(name) { Err(Refusal::Conflict(name.to_owned())) } else { Ok(()) }
    }

    fn add(&mut self, name: &str, item: HostItem) -> Result<(), Refusal> {
        self.check_free(name)?;
        self.items.insert(name.to_owned(), item);
        Ok(())
    }

    /// Adds a function, perhaps beside others of that name. Its types must be here already.
    pub fn add_function(
        &mut self,
        name: &str,
        signature: HostSignature,
    ) -> Result<HostFunctionId, Refusal> {
        let invalid = |problem: String| Refusal::Invalid(format!("`{name}`: {problem}"));
        for ty in signature
            .params
            .iter()
            .chain([&signature.result].into_iter().filter(|ty| **ty != HostType::Void))
        {
            self.check_passed(ty).map_err(invalid)?;
        }
        let id = HostFunctionId(self.function_count);
        match self.items.get_mut(name) {
            Some(HostItem::Functions(others))
                if others.iter().any(|other| other.1.takes_the_same(&signature)) =>
            {
                return Err(Refusal::Conflict(format!("{name}({})", signature.parameter_list())));
            }
            Some(HostItem::Functions(others)) => others.push((id, signature)),
            _ => self.add(name, HostItem::Functions(vec![(id, signature)]))?,
        }
        self.function_count += 1;
        Ok(id)
    }

    /// Adds a constant number or `bool`, given as it lies in a register.
    pub fn add_number(&mut self, name: &str, ty: HostType, bits: u64) -> Result<(), Refusal> {
        match ty.normalize(bits) {
            Some(normal) if normal == bits => self.add(name, HostItem::Number(ty, bits)),
            _ => Err(Refusal::Invalid(format!("the value of `{name}` is not a `{ty}`"))),
        }
    }

    /// Adds a constant string.
    pub fn add_text(&mut self, name: &str, text: &str) -> Result<(), Refusal> {
        self.add(name, HostItem::Text(text.to_owned()))
    }

    /// Adds an enum and its variants, whose names other enums may have too.
    pub fn add_enum(&mut self, name: &str, definition: HostEnum) -> Result<(), Refusal> {
        let fits = |value: i32| definition.storage.normalize(value as u64) == Some(value as u64);
        if !definition.storage.is_integer()
            || definition.variants.is_empty()
            || !definition.variants.iter().all(|it| fits(it.1))
        {
            return Err(Refusal::Invalid(format!(
                "`{name}` needs constants that fit an integer type"
            )));
        }
        self.check_free(name)?;
        let mut names = foldhash::HashSet::from_iter([name]);
        for (variant, _) in &definition.variants {
            if !matches!(self.get(variant), Some(HostItem::Variant(_))) {
                self.check_free(variant)?;
            }
            if !names.insert(variant) {
                return Err(Refusal::Conflict(variant.clone()));
            }
        }
        for (variant, value) in &definition.variants {
            let item = self.items.entry(variant.clone()).or_insert(HostItem::Variant(Vec::new()));
            if let HostItem::Variant(owners) = item {
                owners.push((name.to_owned(), *value));
            }
        }
        self.add(name, HostItem::Enum(definition))
    }

    /// Adds a struct. The types that it contains must be here already; those that it points to
    /// may come later.
    pub fn add_struct(&mut self, name: &str, definition: HostStruct) -> Result<(), Refusal> {
        self.check_struct(&definition)
            .map_err(|problem| Refusal::Invalid(format!("`{name}`: {problem}")))?;
        self.add(name, HostItem::Struct(definition))
    }

    /// Takes back a struct or an enum that nothing has used yet.
    pub fn remove_type(&mut self, name: &str) {
        let Some(HostItem::Enum(definition)) = self.items.remove(name) else { return };
        for (variant, _) in definition.variants {
            if let Some(HostItem::Variant(mut owners)) = self.items.remove(&variant) {
                owners.retain(|(owner, _)| owner != name);
                self.items
                    .extend((!owners.is_empty()).then_some((variant, HostItem::Variant(owners))));
            }
        }
    }
}
