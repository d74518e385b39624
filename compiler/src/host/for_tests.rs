//! What a host offers to tests, which must be able to make whatever it would lend.

use super::validate::check_stored;
use super::{HostItem, HostType, Interface, Members};

impl Interface {
    /// The same with output, and with a copy for each struct that a script cannot otherwise have.
    /// The host has no code for those copies, so none can be passed to it or taken from it.
    pub fn for_tests(&self) -> Interface {
        let mut lenient = Interface { allows_output: true, ..self.clone() };
        for (name, item) in self.items() {
            if let HostItem::Struct(definition) = item
                && !self.is_plain(name)
                && self.copy_of(name).is_none()
            {
                let fields = definition.fields.iter().map(|it| (it.name.clone(), owned(&it.ty)));
                let members: Members = fields.filter(|it| self.is_declared(&it.1)).collect();
                lenient.copies.insert(name.to_owned(), members);
            }
        }
        lenient
    }

    fn is_declared(&self, ty: &HostType) -> bool {
        check_stored(ty).is_ok() && ty.names().into_iter().all(|name| self.is_type(name))
    }
}

/// The type of a test's own that is used as a field of type `ty` is.
fn owned(ty: &HostType) -> HostType {
    let boxed = |ty| Box::new(owned(ty));
    match ty {
        HostType::StringView => HostType::String,
        HostType::Span { element, .. } | HostType::List(element) => HostType::List(boxed(element)),
        HostType::Pointer { target, .. } => match **target {
            HostType::Struct(_) => HostType::Ref(target.clone()),
            _ => HostType::Optional(boxed(target)),
        },
        _ => ty.clone(),
    }
}
