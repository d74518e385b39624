//! What a host offers to scripts, as far as the compiler needs to know.
//!
//! An [`Interface`] can be written as text and read back: that is a `.dsi` file.

mod for_tests;
mod read;
mod types;
mod validate;
mod write;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use read::{parse_field, parse_function, parse_type};
pub use types::{
    FieldKind, HOLDER_MARK, HostEnum, HostField, HostSignature, HostStruct, HostType, HostUnion,
    Members, Writes,
};
pub use write::function_declaration;

use serde::{Deserialize, Serialize};

use crate::feature::Feature;

/// The position of a function among those of an [`Interface`], in the order of their addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostFunctionId(pub u32);

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum HostItem {
    /// One or more functions, no two with the same parameters. A method is called `Type::name`,
    /// and takes its object first.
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
    /// A tagged union, which is a `variant` to scripts.
    Union(HostUnion),
    /// Another name for a type.
    Alias(HostType),
}

impl HostItem {
    /// Whether it is a type.
    pub fn is_type(&self) -> bool {
        use HostItem::{Alias, Enum, Struct, Union};
        matches!(self, Struct(_) | Enum(_) | Union(_) | Alias(_))
    }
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
    /// For each struct that scripts cannot make in the host's layout, but can have in their own.
    copies: HashMap<String, Members>,
    /// For a name, or for `Type::member`.
    comments: HashMap<String, String>,
    /// Whether the host follows C's rules and not Rust's: an object may be written while other pointers
    /// lead to it, and so through a `Handle`, and nothing of the host's checks an enum.
    pub is_c: bool,
    /// Whether scripts may call `printf`, `print`, `puts` and `putchar`.
    pub allows_output: bool,
    /// The optional parts of the library that the host was built with.
    pub features: BTreeSet<Feature>,
}

/// Those that a host may define. Each comes before any that it starts with.
const OPERATORS: [&str; 28] = [
    "<<=", ">>=", "==", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "[]", "<=",
    ">=", "!=", "+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "!",
];

impl Interface {
    /// What `name` stands for.
    pub fn get(&self, name: &str) -> Option<&HostItem> {
        self.items.get(name)
    }

    /// Whether `name` is a type.
    pub fn is_type(&self, name: &str) -> bool {
        self.get(name).is_some_and(HostItem::is_type)
    }

    /// The fields of a script's copy of the struct `name`, if that differs from the host's own.
    pub fn copy_of(&self, name: &str) -> Option<&Members> {
        self.copies.get(name)
    }

    /// Says what `name`, or `Type::member`, is for. Overloads gather their comments.
    pub fn add_comment(&mut self, name: &str, text: &str) {
        let lines = text.split(['\n', '\r']).map(|line| line.strip_prefix(' ').unwrap_or(line));
        let text = lines.map(str::trim_end).collect::<Vec<_>>().join("\n");
        let text = text.trim_matches('\n');
        if !text.is_empty() {
            let known = self.comments.entry(name.to_owned()).or_default();
            known.extend([if known.is_empty() { "" } else { "\n" }, text]);
        }
    }

    /// What the host says of `name`, or of `Type::member`.
    pub fn comment(&self, name: &str) -> Option<&str> {
        self.comments.get(name).map(String::as_str)
    }

    /// How many functions it has.
    pub fn function_count(&self) -> usize {
        self.function_count as usize
    }

    /// Every name, in order.
    pub fn names(&self) -> Vec<&str> {
        self.names_of(|_| true)
    }

    /// The names of the items that are `wanted`, in order.
    pub fn names_of(&self, wanted: impl Fn(&HostItem) -> bool) -> Vec<&str> {
        let mut names: Vec<_> = self.items().filter(|it| wanted(it.1)).map(|it| it.0).collect();
        names.sort_unstable();
        names
    }

    /// Every item with its name, in no order.
    pub fn items(&self) -> impl Iterator<Item = (&str, &HostItem)> {
        self.items.iter().map(|(name, item)| (&**name, item))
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

    /// The same for a function, which may also be an operator or belong to a type.
    fn check_function_name(&self, name: &str) -> Result<(), Refusal> {
        let is_operator = |name: &str| {
            name.strip_prefix("operator").is_some_and(|symbol| OPERATORS.contains(&symbol))
        };
        let Some((owner, member)) = name.split_once("::") else {
            return if is_operator(name) { Ok(()) } else { self.check_free(name) };
        };
        let is_taken = match self.get(owner) {
            Some(HostItem::Struct(it)) => it.fields.iter().any(|field| field.name == member),
            Some(HostItem::Union(it)) => it.alternatives.iter().any(|(name, _)| name == member),
            Some(HostItem::Enum(it)) => it.variants.iter().any(|(name, _)| name == member),
            _ => {
                let problem = "only a struct, an enum or a variant has methods";
                return Err(Refusal::Invalid(format!("`{name}`: {problem}")));
            }
        };
        match crate::is_identifier(member) || is_operator(member) {
            true if is_taken => Err(Refusal::Conflict(name.to_owned())),
            true => Ok(()),
            false => Err(Refusal::InvalidName(name.to_owned())),
        }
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
        self.check_signature(&signature).map_err(invalid)?;
        let id = HostFunctionId(self.function_count);
        match self.items.get_mut(name) {
            Some(HostItem::Functions(others))
                if others.iter().any(|other| other.1.takes_the_same(&signature)) =>
            {
                return Err(Refusal::Conflict(format!("{name}({})", signature.parameter_list())));
            }
            Some(HostItem::Functions(others)) => others.push((id, signature)),
            _ => {
                self.check_function_name(name)?;
                self.items.insert(name.to_owned(), HostItem::Functions(vec![(id, signature)]));
            }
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

    /// Lets scripts have the struct `name` in a layout of their own. The types of `members` may come later.
    pub fn add_copy(&mut self, name: &str, members: Members) -> Result<(), Refusal> {
        let invalid = |problem: String| Refusal::Invalid(format!("`{name}`: {problem}"));
        if !matches!(self.get(name), Some(HostItem::Struct(_))) {
            return Err(invalid("there is no such struct to copy".to_owned()));
        }
        validate::check_members(&members).map_err(invalid)?;
        self.copies.insert(name.to_owned(), members);
        Ok(())
    }

    /// Adds a tagged union. The types of its fields may come later.
    pub fn add_union(&mut self, name: &str, definition: HostUnion) -> Result<(), Refusal> {
        validate::check_union(&definition)
            .map_err(|problem| Refusal::Invalid(format!("`{name}`: {problem}")))?;
        self.add(name, HostItem::Union(definition))
    }

    /// Lets scripts call `ty` by `name` too.
    pub fn add_alias(&mut self, name: &str, ty: HostType) -> Result<(), Refusal> {
        validate::check_stored(&ty)
            .map_err(|problem| Refusal::Invalid(format!("`{name}`: {problem}")))?;
        self.add(name, HostItem::Alias(ty))
    }

    /// Gives the struct `name` other `fields`, which must be true of the same memory.
    pub fn replace_fields(&mut self, name: &str, fields: Vec<HostField>) {
        if let Some(HostItem::Struct(definition)) = self.items.get_mut(name) {
            definition.fields = fields;
        }
    }

    /// Takes back `names`, which nothing has used yet, and whose functions were the last to be added.
    pub fn take_back(&mut self, names: &[String]) {
        for name in names {
            self.copies.remove(name);
            let is_member = |it: &str| it.split_once("::").is_some_and(|(owner, _)| owner == name);
            self.comments.retain(|commented, _| commented != name && !is_member(commented));
            match self.items.remove(name) {
                Some(HostItem::Functions(all)) => self.function_count -= all.len() as u32,
                Some(HostItem::Enum(definition)) => {
                    definition.variants.into_iter().for_each(|it| self.disown(it.0, name))
                }
                _ => {}
            }
        }
    }

    fn disown(&mut self, variant: String, owner: &str) {
        if let Some(HostItem::Variant(mut owners)) = self.items.remove(&variant) {
            owners.retain(|it| it.0 != owner);
            self.items.extend((!owners.is_empty()).then_some((variant, HostItem::Variant(owners))));
        }
    }
}
