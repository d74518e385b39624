//! Variants: a tag, and slots for the fields of the alternatives.
//!
//! Alternatives share a slot only for fields of one type, so memory never changes its type. The
//! optimiser relies on that: it may load a field, and follow it if it is not null, before the tag is tested.

use foldhash::HashMap;

use super::{Field, Layout, Qualified, StructKind, TypeId};
use crate::check::Checker;
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Root};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name};

/// The position of the tag among the fields.
const TAG: usize = 0;

impl<'s> Checker<'_, 's> {
    pub fn define_variant(
        &mut self,
        variant: &'s ast::Variant<'s>,
        definition: &ast::BaseType<'s>,
    ) -> Qualified {
        let (ty, errors) = (self.declare_struct(variant.name), self.error_count);
        let scope = self.open_members(ty, definition);
        self.in_namespace(scope, self.context.origin.clone(), |this| {
            let alternatives =
                this.declare_alternatives(ty, variant.alternatives.iter().map(|it| it.name));
            let mut views = Vec::new();
            this.while_defining(ty, |this| {
                if this.add_members(ty, variant.members).size > 0 {
                    let error = Diagnostic::error(
                        this.types.fields(ty)[0].span,
                        "a variant has no fields of its own",
                    );
                    this.report(
                        error.help("put it in each alternative, or in a struct beside the variant"),
                    );
                }
                for (&alternative, written) in alternatives.iter().zip(variant.alternatives) {
                    this.define_members(alternative, written.members, definition);
                }
                this.add_slots(ty, &alternatives, variant.name.span, &mut views)
            });
            for (written, fields) in variant.alternatives.iter().zip(views) {
                this.types.add_choice(ty, written.name.text, fields);
            }
            if this.error_count == errors {
                this.finish_members(ty, variant.members);
            }
        });
        Qualified::mutable(ty)
    }

    /// Makes `ty` a variant, whose alternatives are new structs of the current namespace.
    pub fn declare_alternatives(
        &mut self,
        ty: TypeId,
        names: impl Iterator<Item = Name<'s>>,
    ) -> Vec<TypeId> {
        let alternatives: Vec<_> = names.map(|name| self.declare_struct(name)).collect();
        let kinds = (0..)
            .zip(&alternatives)
            .map(|(tag, &alternative)| (alternative, StructKind::Alternative(ty, tag)));
        for (each, kind) in kinds.chain([(ty, StructKind::Variant(alternatives[..].into()))]) {
            self.types.as_struct_mut(each).into_iter().for_each(|own| own.kind = kind.clone());
        }
        alternatives
    }

    /// Gives `variant` its fields, and `views` those of each alternative as they lie there.
    pub fn add_slots(
        &mut self,
        variant: TypeId,
        alternatives: &[TypeId],
        span: Span,
        views: &mut Vec<Vec<Field>>,
    ) -> Layout {
        let mut layout = Layout::EMPTY;
        let mut add_slot = |this: &mut Self, text: &str, ty: TypeId| {
            this.place_field(
                &mut layout,
                Name { text, span },
                Qualified::mutable(ty),
                this.types.layout(ty),
            )
        };
        let mut slots = vec![add_slot(self, "tag", TypeId::INT)];
        let mut offsets: HashMap<TypeId, Vec<u32>> = HashMap::default();
        for &alternative in alternatives {
            // The host's code works out the layout of its own variants, by a simpler rule.
            if self.types.as_struct(variant).is_some_and(|it| it.is_hosts_copy) {
                offsets.clear();
            }
            let mut taken: HashMap<TypeId, usize> = HashMap::default();
            let mut view = self.types.fields(alternative).to_vec();
            for field in &mut view {
                let (of_type, next) = (
                    offsets.entry(field.ty.ty).or_default(),
                    taken.entry(field.ty.ty).or_default(),
                );
                if *next == of_type.len() {
                    of_type.push(slots.push_mut(add_slot(self, &field.name, field.ty.ty)).offset);
                }
                field.offset = of_type[*next];
                *next += 1;
            }
            views.push(view);
        }
        self.types
            .as_struct_mut(variant)
            .into_iter()
            .for_each(|own| (own.fields, own.field_index) = (slots.clone(), HashMap::default()));
        layout
    }

    /// The fields of the alternative `tag`, as they lie in `variant`.
    fn slots(&self, variant: TypeId, tag: u32) -> &[Field] {
        let choice = self.types.as_struct(variant).and_then(|it| it.choices.get(tag as usize));
        choice.map_or(&[], |choice| self.types.fields(choice.view))
    }

    /// Converts `value`, which is the alternative `tag`, to its `variant`.
    pub fn wrap_in_variant(&mut self, value: Expr, variant: TypeId, tag: u32) -> Expr {
        let (alternative, span) = (value.ty, value.span);
        if self.value_layout(variant, span).is_none()
            || self.slots(variant, tag).len() != self.types.fields(alternative).len()
        {
            return Expr::error(span);
        }
        let whole = |mut parts: Vec<_>| {
            parts.insert(0, (0, Expr::constant(tag.into(), TypeId::INT, span)));
            Expr::new(ExprKind::Aggregate { parts, prepare: None }, variant, span)
        };
        let (fields, slots) = (self.types.fields(alternative), self.slots(variant, tag));
        let given_bytes =
            |parts: &[(u32, Expr)]| parts.iter().map(|it| self.types.size(it.1.ty)).sum::<u32>();
        let field_bytes: u32 = fields.iter().map(|field| self.types.size(field.ty.ty)).sum();
        match without_temporary(value) {
            // A literal is built in place, unless it has lists to make or is given whole.
            Expr { kind: ExprKind::Aggregate { parts, prepare }, .. }
                if (prepare.is_none() || given_bytes(&parts) == field_bytes)
                    && parts.iter().all(|it| it.1.ty != alternative) =>
            {
                let moved = |(offset, part): (u32, Expr)| {
                    let position = fields.partition_point(|field| field.offset <= offset) - 1;
                    (slots[position].offset + offset - fields[position].offset, part)
                };
                whole(parts.into_iter().map(moved).collect())
            }
            value => {
                let offsets: Vec<_> = slots.iter().map(|slot| slot.offset).collect();
                self.with_address(value, |this, address| {
                    let part =
                        |(position, offset)| (offset, this.field_through(address, position, span));
                    whole(offsets.into_iter().enumerate().map(part).collect())
                })
            }
        }
    }

    /// The tag of the variant that the local `address` points to.
    pub fn tag_through(&mut self, address: LocalId, span: Span) -> Expr {
        self.field_through(address, TAG, span)
    }

    /// A copy of the `alternative` that the variant at the local `address` holds.
    pub fn payload_through(&mut self, address: LocalId, alternative: TypeId, span: Span) -> Expr {
        let Some(&StructKind::Alternative(variant, tag)) =
            self.types.as_struct(alternative).map(|it| &it.kind)
        else {
            return Expr::error(span);
        };
        let pairs = self.types.fields(alternative).iter().zip(self.slots(variant, tag));
        let parts = pairs
            .map(|(field, slot)| (field.offset, self.read_through(address, slot, span)))
            .collect();
        Expr::new(ExprKind::Aggregate { parts, prepare: None }, alternative, span)
    }
}

/// The value that a compound literal is made from. Any other stays as it is.
fn without_temporary(value: Expr) -> Expr {
    match value.kind {
        ExprKind::Read(Place { root: Root::Temporary(literal), ref path, .. })
            if path.is_empty() =>
        {
            *literal
        }
        _ => value,
    }
}
