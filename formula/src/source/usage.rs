//! What formulas need of their inputs, for a host whose data does not come with types.

use dsvm_compiler::scalar::Cond;
use dsvm_model::Categories;
use foldhash::HashMap;

use super::{Parsed, Source};
use crate::graph::{Builtin, OfCollections, OfText};
use crate::syntax::{ExprId, ExprKind, Infix};
use crate::{Schema, Scope, Shape, Type};

/// What formulas do with an input, or with the elements of a list or the keys of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// They compute with it, or test it as a condition.
    Number,
    /// They compare it with text, or pass it as text.
    Text,
    /// They only test whether it is missing, or equals the other inputs of this group. The whole
    /// group must be numbers, or else text.
    Either {
        /// The same for all inputs of one group.
        group: usize,
    },
}

/// A name that formulas use and do not define.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    name: String,
    usage: Usage,
    treatment: Treatment,
}

/// What else is known of an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Treatment {
    /// It has a part in a key, which cannot be a fraction.
    is_in_key: bool,
    is_list: bool,
    is_embedding: bool,
    /// What is done with its values, if it is given a key that may be no position.
    looked_up: Option<Usage>,
}

impl Need {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is done with it.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Whether it is given keys that may be no positions, so that a list's elements are not what is searched for.
    #[doc(hidden)]
    pub fn is_looked_up(&self) -> bool {
        self.treatment.looked_up.is_some()
    }

    /// Whether it can only be a list of fractions.
    #[doc(hidden)]
    pub fn is_embedding(&self) -> bool {
        self.treatment.is_embedding
    }

    /// The shape and the type that it is taken to have where no data shows them.
    pub fn assumed(&self) -> (Shape, Type) {
        let Treatment { is_in_key, is_list, is_embedding, looked_up } = self.treatment;
        let ty = |usage, number| if usage == Usage::Text { Type::Text } else { number };
        match looked_up {
            _ if is_embedding => (Shape::List, Type::F64),
            Some(values) => (
                Shape::Map { key: ty(self.usage, Type::I64) },
                ty(values, if is_in_key { Type::I64 } else { Type::F64 }),
            ),
            None if is_list => (Shape::List, ty(self.usage, Type::I64)),
            None => (Shape::Single, ty(self.usage, if is_in_key { Type::I64 } else { Type::F64 })),
        }
    }
}

impl Source {
    /// The inputs that the outputs need, in the order of their first use.
    pub fn needs(&self) -> Vec<Need> {
        let parsed = self.parsed();
        let mut groups = Groups::new(parsed);
        let (mut first_uses, mut names) = (HashMap::default(), Vec::new());
        for here in parsed.values().flat_map(|id| parsed.formula(id).exprs.clone()).map(ExprId) {
            match (input_name(parsed, here), parsed.kind(here)) {
                (Some(name), _) => {
                    let first = *first_uses.entry(name).or_insert(here);
                    names.extend((first == here).then_some((name, here)));
                    groups.join(here, first);
                }
                (_, ExprKind::Name(name)) if let Some(&id) = parsed.ids.get(name) => {
                    groups.join(here, parsed.formula(id).root())
                }
                (_, other) => groups.note(here, other),
            }
        }
        let drops = self.definitions().filter(|it| it.is_drop()).map(|it| it.id);
        for id in parsed.outputs.iter().copied().chain(drops) {
            groups.settle(parsed.formula(id).root(), Usage::Number);
        }
        groups.mark_parts_of_keys();
        let need = |(name, first): (&str, _)| {
            let looked_up = groups.lookups.get(name).copied().map(|value| groups.usage(value));
            let treatment =
                Treatment { looked_up, ..groups.treatments.get(name).copied().unwrap_or_default() };
            Need { name: name.to_owned(), usage: groups.usage(first), treatment }
        };
        names.into_iter().map(need).collect()
    }

    /// The texts in the formulas and their models, for a reader of files to spell its own alike.
    #[doc(hidden)]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let exprs = self.parsed().needed.iter().flat_map(|&id| self.parsed().exprs(id));
        exprs.flat_map(|expr| match &expr.kind {
            ExprKind::Text(text) => vec![text.as_str()],
            ExprKind::Model(scoring, _) => scoring.features().flat_map(|it| it.1.texts()).collect(),
            _ => Vec::new(),
        })
    }

    /// Whether an output needs a function over the batch, such as `rank` or `mean`. If none does,
    /// items get the same scores however they are split into batches.
    pub fn uses_batch_functions(&self) -> bool {
        self.parsed().values().any(|id| self.parsed().calls_batch_function(id))
    }

    /// A schema that fits, for checking formulas without their data: each need is a column of what
    /// it is [assumed](Need::assumed) to be.
    pub fn assumed_schema(&self) -> Schema {
        self.needs().iter().fold(Schema::new(), |schema, need| {
            let (shape, ty) = need.assumed();
            schema.input_of(&need.name, Scope::Item, shape, ty)
        })
    }
}

fn input_name(parsed: &Parsed, expr: ExprId) -> Option<&str> {
    match parsed.kind(expr) {
        ExprKind::Name(name) if !parsed.is_constant(name) && !parsed.ids.contains_key(name) => {
            Some(name)
        }
        ExprKind::Input(label) => Some(Parsed::replaced_input(label)),
        _ => None,
    }
}

/// The expressions that must be of one kind. Where uses disagree, loading will say so. A list is in
/// the group of its elements, and a map in that of its keys.
struct Groups<'a> {
    parsed: &'a Parsed,
    parents: Vec<usize>,
    usages: Vec<Option<Usage>>,
    keys: Vec<ExprId>,
    treatments: HashMap<&'a str, Treatment>,
    /// For each input that is looked up in, one of the values found.
    lookups: HashMap<&'a str, ExprId>,
}

impl<'a> Groups<'a> {
    fn new(parsed: &'a Parsed) -> Groups<'a> {
        let (count, (keys, treatments, lookups)) = (parsed.syntax.exprs.len(), Default::default());
        Groups {
            parsed,
            parents: (0..count).collect(),
            usages: vec![None; count],
            keys,
            treatments,
            lookups,
        }
    }

    fn leader(&mut self, ExprId(mut at): ExprId) -> usize {
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    fn usage(&mut self, of: ExprId) -> Usage {
        let group = self.leader(of);
        self.usages[group].unwrap_or(Usage::Either { group })
    }

    fn settle(&mut self, expr: ExprId, usage: Usage) {
        let group = self.leader(expr);
        self.usages[group].get_or_insert(usage);
    }

    fn join(&mut self, first: ExprId, second: ExprId) {
        let (first, second) = (self.leader(first), self.leader(second));
        self.usages[second] = self.usages[second].or(self.usages[first]);
        self.parents[first] = second;
    }

    fn numbers(&mut self, exprs: &[ExprId]) {
        exprs.iter().for_each(|&expr| self.settle(expr, Usage::Number));
    }

    fn treat(&mut self, expr: ExprId, change: impl FnOnce(&mut Treatment)) {
        if let Some(name) = input_name(self.parsed, self.parsed.meant_by(expr)) {
            change(self.treatments.entry(name).or_default());
        }
    }

    fn mark_parts_of_keys(&mut self) {
        let mut is_seen = vec![false; self.parents.len()];
        while let Some(part) = self.keys.pop().map(|it| self.parsed.meant_by(it)) {
            if !std::mem::replace(&mut is_seen[part.0], true) {
                self.treat(part, |it| it.is_in_key = true);
                self.keys.extend_from_slice(self.parsed.kind(part).clone().operands_mut());
            }
        }
    }

    fn note(&mut self, here: ExprId, kind: &ExprKind) {
        match kind {
            ExprKind::Text(_) => return self.settle(here, Usage::Text),
            // The keys of `by=[a, b]` may differ in type.
            ExprKind::List(_) | ExprKind::Map(_) => return,
            &ExprKind::Same(inner) => return self.join(here, inner),
            ExprKind::Model(scoring, values) => {
                for ((_, feature), &value) in scoring.features().zip(values) {
                    self.settle(
                        value,
                        if feature.categories() == Categories::Texts {
                            Usage::Text
                        } else {
                            Usage::Number
                        },
                    );
                }
            }
            ExprKind::Named(name, value) if name == "by" => self.keys.push(*value),
            ExprKind::Named(_, value) => self.numbers(&[*value]),
            &ExprKind::Index([collection, key]) => return self.note_index(here, collection, key),
            ExprKind::If(parts) => {
                for part in parts.chunks(2) {
                    self.numbers(&part[..part.len() - 1]);
                    self.join(here, part[part.len() - 1]);
                }
                return;
            }
            ExprKind::Call(name, _, arguments) => match self.parsed.builtin(name) {
                Some(builtin) => return self.note_builtin(here, builtin, arguments),
                None => {
                    let forms = self.parsed.functions.get(&self.parsed.engine, name);
                    let form =
                        forms.iter().flatten().find(|form| form.params.len() == arguments.len());
                    let params = form.iter().flat_map(|form| &form.params);
                    for (&argument, &ty) in arguments.iter().zip(params) {
                        self.settle(
                            argument,
                            if ty == Type::Text { Usage::Text } else { Usage::Number },
                        );
                    }
                    self.numbers(arguments);
                }
            },
            &ExprKind::Infix(Infix::In, [sought, collection]) => {
                if !matches!(self.parsed.kind(self.parsed.meant_by(collection)), ExprKind::List(_))
                {
                    self.keys.push(sought);
                }
                self.note_collection(collection);
                self.join(collection, sought);
            }
            ExprKind::Infix(Infix::Compare(Cond::Eq | Cond::Ne), [lhs, rhs]) => {
                self.join(*rhs, *lhs)
            }
            ExprKind::Infix(_, operands) => self.numbers(operands),
            ExprKind::Negate(operand) | ExprKind::Not(operand) => self.numbers(&[*operand]),
            ExprKind::Number(..) | ExprKind::Truth(_) | ExprKind::Name(_) => {}
            ExprKind::Input(_) | ExprKind::Param | ExprKind::Argument(_) => {}
        }
        self.numbers(&[here]);
    }

    fn note_collection(&mut self, collection: ExprId) {
        self.treat(collection, |it| it.is_list = true);
        let written = self.parsed.meant_by(collection);
        let (parts, step) = match self.parsed.kind(written) {
            ExprKind::List(elements) => (&elements[..], 1),
            ExprKind::Map(parts) => (&parts[..], 2),
            _ => return,
        };
        // Its parts are joined only once, however often it is used.
        if parts.first().is_some_and(|&first| self.leader(first) != self.leader(written)) {
            parts.iter().step_by(step).for_each(|&it| self.join(written, it));
        }
    }

    fn note_index(&mut self, here: ExprId, collection: ExprId, key: ExprId) {
        let (parsed, written) = (self.parsed, self.parsed.meant_by(collection));
        self.keys.push(key);
        self.note_collection(collection);
        let is_position = matches!(parsed.kind(parsed.meant_by(key)), ExprKind::Number(..));
        match (parsed.kind(written), input_name(parsed, written)) {
            (ExprKind::Map(parts), _) => {
                self.join(collection, key);
                parts.get(1).inspect(|&&value| self.join(here, value));
            }
            (_, Some(name)) if !is_position => {
                self.join(collection, key);
                let first = *self.lookups.entry(name).or_insert(here);
                self.join(here, first);
            }
            _ => {
                self.numbers(&[key]);
                self.join(here, collection);
            }
        }
    }

    fn note_builtin(&mut self, here: ExprId, builtin: Builtin, arguments: &[ExprId]) {
        match (builtin, arguments) {
            (Builtin::Default, _) => return arguments.iter().for_each(|&it| self.join(here, it)),
            (Builtin::Neighbour(_), &[value, _, ..])
                if arguments.iter().any(|&it| self.is_order(it)) =>
            {
                return self.join(here, value);
            }
            (Builtin::Missing, _) => {}
            (Builtin::Text(OfText::Bucket), &[id, ref rest @ ..]) => {
                self.keys.push(id);
                rest.iter()
                    .zip([Usage::Number, Usage::Text])
                    .for_each(|(&it, usage)| self.settle(it, usage));
            }
            (Builtin::Text(function), _) => {
                arguments.iter().for_each(|&it| self.settle(it, Usage::Text));
                if function == OfText::Lower {
                    return self.settle(here, Usage::Text);
                }
            }
            (Builtin::Collections(OfCollections::Vectors(_)), _) => {
                arguments.iter().for_each(|&it| self.treat(it, |it| it.is_embedding = true));
                self.numbers(arguments);
            }
            (Builtin::Collections(_), _) => arguments.iter().for_each(|&it| {
                self.note_collection(it);
                self.join(it, arguments[0]);
            }),
            (Builtin::Piecewise | Builtin::Interpolate, _) => {
                arguments.iter().skip(1).for_each(|&it| self.note_collection(it));
                self.numbers(arguments);
            }
            _ => self.numbers(arguments),
        }
        self.numbers(&[here]);
    }

    fn is_order(&self, argument: ExprId) -> bool {
        matches!(self.parsed.kind(argument), ExprKind::Named(name, _) if name == "order")
    }
}
