//! Lists, maps and embeddings: those that are written out, and the host's.
//!
//! None is ever a node's value. Which one an operation works on is known at load.

use std::sync::Arc;

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::scalar::Cond;

use super::lower::Lowering;
use super::{Graph, Interval, Kind, Metric, Native, NodeId, Op, Sort, Term};
use crate::run::{Constant, Values};
use crate::schema::InputId;
use crate::syntax::{ExprId, ExprKind};
use crate::{Shape, Type};

/// A position in [`Graph::collections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CollectionId(pub usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Declared {
    pub holder: Holder,
    pub shape: Shape,
    /// That of its elements, or its values.
    pub ty: Type,
    pub is_per_item: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Holder {
    Input(InputId),
    Constant(Arc<Constant>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum OfCollections {
    Length,
    Overlap,
    Vectors(Metric),
}

impl Declared {
    /// The type of what it is searched for.
    pub fn key(&self) -> Type {
        if let Shape::Map { key } = self.shape { key } else { self.ty }
    }

    fn described(&self) -> String {
        format!("a {}", self.shape.described(self.ty))
    }
}

impl Graph {
    pub fn declared(&self, id: CollectionId) -> &Declared {
        &self.collections[id.0]
    }

    pub fn declare(&mut self, declared: Declared, missing: NodeId) -> Term {
        self.collections.push(declared);
        Term {
            value: self.flag(false),
            missing,
            sort: Sort::Collection(CollectionId(self.collections.len() - 1)),
        }
    }

    fn constant_collection(&mut self, constant: Constant) -> Term {
        let (view, never) = (constant.view(), self.flag(false));
        let holder = Holder::Constant(Arc::new(constant));
        self.declare(
            Declared { holder, shape: view.shape(), ty: view.ty(), is_per_item: false },
            never,
        )
    }

    /// The values of `terms`, if all are known at load.
    fn constants(&mut self, terms: &[Term]) -> Option<Values> {
        let text = |term: &Term| {
            if let Op::Literal(text) = &self[term.value].op { Some(text.to_string()) } else { None }
        };
        if terms.first().is_some_and(|it| it.sort == Sort::Text) {
            return terms.iter().map(text).collect::<Option<_>>().map(Values::Texts);
        }
        let exact: Option<Vec<i128>> = terms.iter().map(|&term| self.known_integer(term)).collect();
        let all_as = |all: &Vec<i128>, range: Interval| all.iter().all(|&it| range.contains(it));
        Some(match exact {
            Some(all) if all_as(&all, Interval::SIGNED) => {
                Values::Signed(all.iter().map(|&it| it as i64).collect())
            }
            Some(all) if all_as(&all, Interval::UNSIGNED) => {
                Values::Unsigned(all.iter().map(|&it| it as u64).collect())
            }
            _ => Values::Reals(
                terms.iter().map(|&term| self.known_number(term)).collect::<Option<_>>()?,
            ),
        })
    }

    /// An integer that `native` gives, and that lies from 0 to `most`.
    pub fn counted(
        &mut self,
        native: Native,
        operands: &[NodeId],
        most: i128,
        missing: NodeId,
    ) -> Term {
        let bits = self.add(Op::Native(native), Kind::Long, operands);
        Term::of_integer(self.integer_of_bits(bits, Interval::new(0, most)), missing)
    }

    fn length(&mut self, id: CollectionId, missing: NodeId) -> Term {
        self.counted(Native::Length(id), &[], i32::MAX.into(), missing)
    }

    /// The operand for the key `term`, and whether any key of the type `ty` could equal it.
    fn key(&mut self, term: Term, ty: Type) -> (NodeId, NodeId) {
        let Some(range) = Interval::of(ty).filter(|_| term.sort != Sort::Text) else {
            return (term.value, self.flag(true));
        };
        let (integer, held) = (
            self.integer(term),
            if range == Interval::UNSIGNED { range } else { Interval::SIGNED },
        );
        let mut fits = integer.is_exact;
        for (cond, end) in [(Cond::Ge, held.low), (Cond::Le, held.high)] {
            if !integer.range.is_within(held) {
                let end = self.integer_constant(end);
                let is_inside = self.compare_integers(cond, integer, end);
                fits = self.and(fits, is_inside);
            }
        }
        (integer.bits, fits)
    }

    /// `native` of `key`. For each item, an integer key comes as a column.
    fn search(&mut self, native: Native, kind: Kind, mut key: NodeId) -> NodeId {
        if self[key].is_per_item && self[key].kind == Kind::Long {
            key = self.column(key);
        }
        self.add(Op::Native(native), kind, &[key])
    }

    fn has(&mut self, id: CollectionId, key: Term) -> NodeId {
        let (key, fits) = self.key(key, self.declared(id).key());
        let is_there = self.search(Native::Has(id), Kind::Flag, key);
        self.and(fits, is_there)
    }

    fn get(&mut self, id: CollectionId, collection: Term, key: Term) -> Term {
        let Declared { shape, ty, .. } = *self.declared(id);
        let (operand, fits) =
            self.key(key, if let Shape::Map { key } = shape { key } else { Type::I64 });
        let value = self.search(Native::Get(id), Kind::of(ty), operand);
        let is_there = match (Kind::of(ty), shape) {
            (Kind::Double, _) => self.compare(Cond::Eq, value, value),
            (_, Shape::List) => {
                let length = self.length(id, collection.missing);
                let length = self.integer(length).bits;
                self.compare(Cond::LtU, operand, length)
            }
            _ => self.has(id, key),
        };
        let is_there = self.and(fits, is_there);
        let (is_absent, missing) = (self.not(is_there), self.any_missing(&[collection, key]));
        let missing = self.or(missing, is_absent);
        self.typed(ty, value, missing)
    }
}

impl Lowering<'_> {
    /// The list or the map that is written out at `expr`.
    pub fn written_collection(&mut self, expr: ExprId) -> Option<Term> {
        let constant = match self.parsed.kind(expr) {
            ExprKind::List(elements) => Constant::list(self.constants(elements)?),
            ExprKind::Map(parts) => {
                let [keys, values] =
                    [0, 1].map(|at| parts.iter().copied().skip(at).step_by(2).collect::<Vec<_>>());
                let (known_keys, values) = (self.constants(&keys)?, self.constants(&values)?);
                if let Values::Reals(_) = known_keys {
                    return self.refuse(Diagnostic::error(
                        self.span(expr),
                        "the keys of a map are integers of 64 bits, or text",
                    ));
                }
                match Constant::map(known_keys, values) {
                    Ok(constant) => constant,
                    Err([first, second]) => {
                        let error =
                            Diagnostic::error(self.span(keys[second]), "this key is there twice");
                        return self.refuse(error.related(self.span(keys[first]), "first here"));
                    }
                }
            }
            _ => unreachable!("it is no collection"),
        };
        Some(self.graph.constant_collection(constant))
    }

    fn constants(&mut self, exprs: &[ExprId]) -> Option<Values> {
        let terms = self.alike(exprs)?;
        self.graph.constants(&terms).or_else(|| {
            let at =
                (0..terms.len()).find(|&at| self.graph.constants(&terms[at..=at]).is_none())?;
            let error = Diagnostic::error(self.span(exprs[at]), "expected a constant");
            self.refuse(
                error.help(
                    "a list of other values can stand only after `in` or `by=`, or in a table",
                ),
            )
        })
    }

    fn collection(&mut self, expr: ExprId) -> Option<(CollectionId, Term)> {
        match self.any_term(expr)? {
            term @ Term { sort: Sort::Collection(id), .. } => Some((id, term)),
            other => self.mismatch(expr, "a list or a map", other, None),
        }
    }

    /// `expr` as what `id` is searched for.
    fn key_for(&mut self, id: CollectionId, of: ExprId, expr: ExprId) -> Option<Term> {
        let (key, declared) = (self.key(expr)?, self.graph.declared(id).clone());
        let is_empty = matches!(&declared.holder, Holder::Constant(it) if it.is_empty());
        let message = match (key.sort == Sort::Text, Kind::of(declared.key())) {
            (true, Kind::Text) | (false, Kind::Long) => return Some(key),
            _ if is_empty => return Some(key),
            (_, Kind::Text) => "expected text as the key, found an integer",
            (_, Kind::Long) => "expected an integer as the key, found text",
            _ => "only integers and text can be searched for",
        };
        let error = Diagnostic::error(self.span(expr), message);
        self.refuse(error.related(self.span(of), format!("this is {}", declared.described())))
    }

    /// `sought in collection`
    pub fn search(&mut self, sought: ExprId, collection: ExprId) -> Option<Term> {
        let (id, whole) = self.collection(collection)?;
        let key = self.key_for(id, collection, sought)?;
        // NaN is no key, and yet is in no list, just as it equals nothing.
        let sought = self.term(sought)?;
        Some(Term {
            value: self.graph.has(id, key),
            missing: self.graph.any_missing(&[whole, sought]),
            sort: Sort::Condition,
        })
    }

    /// `collection[key]`
    pub fn index(&mut self, collection: ExprId, key: ExprId) -> Option<Term> {
        let (id, whole) = self.collection(collection)?;
        let key = match self.graph.declared(id).shape {
            Shape::List => self.number(key).and_then(|_| self.key(key))?,
            _ => self.key_for(id, collection, key)?,
        };
        Some(self.graph.get(id, whole, key))
    }

    pub fn of_collections(
        &mut self,
        function: OfCollections,
        arguments: &[ExprId],
    ) -> Option<Term> {
        let all: Vec<_> = arguments.iter().map(|&it| self.collection(it)).collect();
        let (ids, terms): (Vec<_>, Vec<_>) = all.into_iter().collect::<Option<_>>()?;
        let missing = self.graph.any_missing(&terms);
        match function {
            OfCollections::Length => Some(self.graph.length(ids[0], missing)),
            OfCollections::Overlap => {
                let is_empty =
                    |it: &Declared| matches!(&it.holder, Holder::Constant(it) if it.is_empty());
                let [first, second] = [0, 1].map(|at| self.graph.declared(ids[at]).clone());
                let are_keys = |it: &Declared| {
                    it.shape == Shape::List && matches!(Kind::of(it.ty), Kind::Long | Kind::Text)
                };
                let are_alike = Kind::of(first.ty) == Kind::of(second.ty)
                    || is_empty(&first)
                    || is_empty(&second);
                if !(are_keys(&first) && are_keys(&second) && are_alike) {
                    let error = Diagnostic::error(
                        self.span(arguments[0]),
                        "`overlap` takes two lists of integers, or two of text",
                    );
                    let error = error.label(format!("this is {}", first.described()));
                    return self.refuse(error.related(
                        self.span(arguments[1]),
                        format!("this is {}", second.described()),
                    ));
                }
                Some(self.graph.counted(
                    Native::Overlap([ids[0], ids[1]]),
                    &[],
                    i32::MAX.into(),
                    missing,
                ))
            }
            OfCollections::Vectors(metric) => {
                let [first, second] = [0, 1].map(|at| self.embedding(ids[at], arguments[at]));
                let value = self.graph.add(
                    Op::Native(Native::Vectors(metric, [first?, second?])),
                    Kind::Double,
                    &[],
                );
                Some(Term { value, missing, sort: Sort::Number })
            }
        }
    }

    fn embedding(&mut self, id: CollectionId, expr: ExprId) -> Option<CollectionId> {
        let declared = self.graph.declared(id).clone();
        match (&declared.holder, declared.shape, Kind::of(declared.ty)) {
            (_, Shape::List, Kind::Double) => Some(id),
            (Holder::Constant(integers), Shape::List, Kind::Long) => {
                self.graph.constant_collection(integers.as_reals());
                Some(CollectionId(self.graph.collections.len() - 1))
            }
            _ => {
                let message =
                    format!("expected a list of f32 or f64, found {}", declared.described());
                self.refuse(Diagnostic::error(self.span(expr), message))
            }
        }
    }
}
