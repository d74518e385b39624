//! Overload resolution, by C++'s rules: the function must fit every argument at least as well as each
//! other does, and one better. Failing that, a plain function beats a template, and a more specific
//! template beats another.

use std::cmp::Ordering;
use std::rc::Rc;

use super::call::{Argument, count};
use super::{Declaration, DeclarationId, InstanceId, Kind};
use crate::bytecode::FunctionId;
use crate::check::Checker;
use crate::check::generics::{is_auto, specificity};
use crate::check::tree::Expr;
use crate::check::types::{Parameter, Passing, Qualified, StructKind, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name, TemplateArgument};

/// Where a call stands, and under what name.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    pub name: Name<'s>,
    pub written: Option<&'s [TemplateArgument<'s>]>,
    pub span: Span,
}

impl<'s> Site<'s> {
    pub fn of(text: &'s str, span: Span) -> Self {
        Site { name: Name { text, span }, written: None, span }
    }
}

/// What the first argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Absent,
    /// The object before the dot, which a `static` method does not take.
    Object,
    /// An operator's first operand, which a method takes as its object.
    Operand,
}

/// How far an argument is from its parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Exact,
    Promotion,
    Conversion,
    /// It makes a new value around the argument, as for an optional.
    Wrapping,
}

#[derive(Clone, Copy)]
struct Rank {
    distance: Distance,
    /// For a reference or a borrow, whether that adds `const`.
    adds_const: Option<bool>,
}

impl Rank {
    fn compare(self, other: Rank) -> Ordering {
        let constness =
            self.adds_const.zip(other.adds_const).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
        self.distance.cmp(&other.distance).then(constness)
    }
}

struct Viable {
    instance: InstanceId,
    ranks: Vec<Rank>,
}

/// Whether some of `orderings` is less, and none is greater. There is no answer if all are equal.
fn dominates(orderings: impl Iterator<Item = Ordering>) -> Option<bool> {
    orderings.filter(|it| it.is_ne()).map(Ordering::is_lt).reduce(|a, b| a && b)
}

/// How many of the arguments a function of `kind` passes over, and how many it takes as its object.
fn leading(kind: Kind, receiver: Receiver) -> (usize, usize) {
    match kind {
        Kind::Method(_) => (0, 1),
        Kind::Free | Kind::Lambda(_) => ((receiver == Receiver::Object).into(), 0),
    }
}

/// Why no function was chosen.
pub enum NoChoice {
    /// An error has been reported.
    Reported,
    /// Each candidate, and why it does not fit.
    Unfit(Vec<(DeclarationId, String)>),
}

impl<'s> Checker<'_, 's> {
    pub fn call_overloaded(
        &mut self,
        candidates: &[DeclarationId],
        receiver: Receiver,
        mut arguments: Vec<Argument<'s>>,
        site: Site<'s>,
    ) -> Expr {
        match self.choose_or_report(candidates, receiver, &mut arguments, site) {
            Some(instance) => self.call_instance(instance, receiver, Vec::new(), arguments, site),
            None => {
                candidates.iter().for_each(|&it| self.note_function(site.name, it));
                Expr::error(site.span)
            }
        }
    }

    pub fn choose_or_report(
        &mut self,
        candidates: &[DeclarationId],
        receiver: Receiver,
        arguments: &mut [Argument<'s>],
        site: Site<'s>,
    ) -> Option<InstanceId> {
        // With no choice to make, converting each argument gives the better message.
        let outcome = match *candidates {
            [only] => self.instance_for(only, receiver, arguments, site),
            _ => self.choose(candidates, receiver, arguments, site),
        };
        let unfit = match outcome {
            Ok(instance) => return Some(instance),
            Err(NoChoice::Reported) => return None,
            Err(NoChoice::Unfit(unfit)) => unfit,
        };
        let error = match &unfit[..] {
            [(only, reason)] => {
                Diagnostic::error(site.span, format!("`{}` {reason}", site.name.text))
                    .related(self.functions[*only].syntax.name.span, "defined here")
            }
            _ => {
                let message = format!(
                    "no form of `{}` takes ({})",
                    site.name.text,
                    self.argument_types(receiver, arguments)
                );
                self.with_candidates(Diagnostic::error(site.span, message), unfit)
            }
        };
        self.report(error);
        None
    }

    pub fn with_candidates(
        &self,
        mut error: Diagnostic,
        mut notes: Vec<(DeclarationId, String)>,
    ) -> Diagnostic {
        const MOST_SHOWN: usize = 8;
        notes.sort_by_key(|(declaration, _)| declaration.0);
        for (declaration, note) in notes.into_iter().take(MOST_SHOWN) {
            error = error
                .related(self.functions[declaration].syntax.name.span, format!("this one {note}"));
        }
        error
    }

    fn argument_types(&self, receiver: Receiver, arguments: &[Argument<'s>]) -> String {
        let names = arguments.iter().skip((receiver == Receiver::Object).into()).map(|argument| {
            match argument {
                Argument::Checked(value) => self.types.name(value.ty),
                Argument::Written(_) => "{...}".to_owned(),
            }
        });
        names.collect::<Vec<_>>().join(", ")
    }

    /// Checks each argument that has a type of its own.
    pub fn check_arguments(&mut self, arguments: &mut [Argument<'s>]) {
        for argument in arguments {
            if let Argument::Written(written) = argument
                && !matches!(written.kind, ast::ExprKind::List(_))
                && !self.is_shared_variant(written)
            {
                *argument = Argument::Checked(self.value(written));
            }
        }
    }

    /// The instance of `declaration` that would take so many `arguments`, of these types if it is a template.
    fn instance_for(
        &mut self,
        declaration: DeclarationId,
        receiver: Receiver,
        arguments: &mut [Argument<'s>],
        site: Site<'s>,
    ) -> Result<InstanceId, NoChoice> {
        let Declaration { syntax, kind, namespace, is_template, .. } = self.functions[declaration];
        let unfit = |reason: String| NoChoice::Unfit(vec![(declaration, reason)]);
        let (skipped, objects) = leading(kind, receiver);
        if objects > 0 && receiver == Receiver::Absent {
            return Err(unfit("needs an object, as it is not `static`".to_owned()));
        }
        let arguments = &mut arguments[skipped + objects..];
        let (most, least) = (syntax.params.len(), syntax.params.len() - syntax.defaults.len());
        if !(least..=most).contains(&arguments.len()) {
            let from = if least < most { format!("{least} to ") } else { String::new() };
            return Err(unfit(format!(
                "takes {from}{}, not {}",
                count(most, "argument"),
                arguments.len()
            )));
        }
        if !is_template && site.written.is_some() {
            return Err(unfit("is not a template".to_owned()));
        }
        let mut generics = Rc::default();
        if is_template {
            self.check_arguments(arguments);
            if arguments.iter().any(|it| matches!(it, Argument::Checked(value) if value.is_error()))
            {
                return Err(NoChoice::Reported);
            }
            let written = site.written.unwrap_or_default();
            if written.len() > syntax.template.len() {
                return Err(unfit(format!(
                    "has {}",
                    count(syntax.template.len(), "template parameter")
                )));
            }
            let mut found = self
                .written_arguments(site.name, written, syntax.template)
                .ok_or(NoChoice::Reported)?;
            found.extend(syntax.params.iter().filter(|it| is_auto(it)).map(|_| None));
            self.deduce(syntax, arguments, &mut found)
                .map_err(|why| unfit(format!("does not fit: {why}")))?;
            let all = self.with_default_arguments(&found, syntax.template, namespace).map_err(
                |missing| {
                    unfit(format!(
                        "does not fit: the arguments do not say what `{}` is",
                        missing.text
                    ))
                },
            )?;
            generics = self.erase_arguments(&all);
        }
        self.instance(declaration, generics, site.span).ok_or(NoChoice::Reported)
    }

    /// The one of `candidates` that fits best. Reports it if several do.
    pub fn choose(
        &mut self,
        candidates: &[DeclarationId],
        receiver: Receiver,
        arguments: &mut [Argument<'s>],
        site: Site<'s>,
    ) -> Result<InstanceId, NoChoice> {
        self.check_arguments(arguments);
        if arguments.iter().any(|it| matches!(it, Argument::Checked(value) if value.is_error())) {
            return Err(NoChoice::Reported);
        }
        let (mut viable, mut unfit) = (Vec::new(), Vec::new());
        for &candidate in candidates {
            match self.instance_for(candidate, receiver, arguments, site) {
                Ok(instance) => match self.ranks(instance, receiver, arguments) {
                    Ok(ranks) => viable.push(Viable { instance, ranks }),
                    Err(reason) => unfit.push((candidate, reason)),
                },
                Err(NoChoice::Unfit(reasons)) => unfit.extend(reasons),
                Err(NoChoice::Reported) => return Err(NoChoice::Reported),
            }
        }
        let better = |best, other| if self.is_better(other, best) { other } else { best };
        let best = viable.iter().reduce(better).ok_or(NoChoice::Unfit(unfit))?;
        let tied: Vec<_> = viable
            .iter()
            .filter(|other| !self.is_better(best, other))
            .map(|it| it.instance)
            .collect();
        if let [only] = tied[..] {
            return Ok(only);
        }
        let message = format!(
            "this call of `{}` is ambiguous: several forms take ({})",
            site.name.text,
            self.argument_types(receiver, arguments)
        );
        let mut forms = Vec::new();
        for &instance in tied.iter().rev() {
            let signature = self.signature(instance);
            forms.push(format!(
                "`{}({})`",
                self.functions[instance].name,
                self.types.parameter_list(&signature.params)
            ));
        }
        let notes =
            tied.iter().map(|&it| (self.functions[it].declaration, "fits".to_owned())).collect();
        let error = Diagnostic::error(site.span, message)
            .help(format!("cast an argument, to choose {}", forms.join(" or ")));
        self.report(self.with_candidates(error, notes));
        Err(NoChoice::Reported)
    }

    fn is_better(&self, first: &Viable, second: &Viable) -> bool {
        let by_arguments =
            dominates(first.ranks.iter().zip(&second.ranks).map(|(a, b)| a.compare(*b)));
        let [a, b] =
            [first, second].map(|it| self.functions[self.functions[it.instance].declaration]);
        let by_patterns = || {
            let pairs = a.syntax.params.iter().rev().zip(b.syntax.params.iter().rev());
            dominates(pairs.map(|(of_a, of_b)| {
                specificity(of_b, b.syntax.template).cmp(&specificity(of_a, a.syntax.template))
            }))
        };
        let [of_a, of_b] = [first, second].map(|it| self.functions[it.instance].arguments.len());
        by_arguments.unwrap_or_else(|| match (a.is_template, b.is_template) {
            (true, true) => by_patterns().unwrap_or(of_a < of_b),
            (a, b) => b && !a,
        })
    }

    /// How well each of `arguments` fits, or else why one does not.
    fn ranks(
        &mut self,
        instance: InstanceId,
        receiver: Receiver,
        arguments: &[Argument<'s>],
    ) -> Result<Vec<Rank>, String> {
        let (skipped, _) =
            leading(self.functions[self.functions[instance].declaration].kind, receiver);
        let mut ranks = vec![Rank { distance: Distance::Exact, adds_const: None }; skipped];
        for (argument, &param) in arguments[skipped..].iter().zip(&*self.signature(instance).params)
        {
            ranks.push(
                self.rank(argument, param)
                    .ok_or_else(|| format!("takes `{}`", self.types.parameter_list(&[param])))?,
            );
        }
        Ok(ranks)
    }

    /// Whether `param` can take `argument`.
    pub fn takes(&mut self, argument: &Argument<'s>, param: Parameter) -> bool {
        self.rank(argument, param).is_some()
    }

    fn rank(&mut self, argument: &Argument<'s>, param: Parameter) -> Option<Rank> {
        let param = self.form_for(argument, param);
        let (to, is_reference) = (param.ty, param.is_reference());
        let takes_temporary = !is_reference || to.is_const;
        let value = match argument {
            Argument::Checked(value) => value,
            Argument::Written(written) => {
                let distance = self.written_distance(written, to.ty).filter(|_| takes_temporary)?;
                return Some(Rank { distance, adds_const: None });
            }
        };
        if is_reference && value.ty == to.ty {
            let is_const = value.is_const_place();
            let binds = to.is_const
                || (!is_const && (value.is_lvalue() || param.passing == Passing::Forwarding));
            return binds.then_some(Rank {
                distance: Distance::Exact,
                adds_const: Some(to.is_const && !is_const),
            });
        }
        let distance = self.distance(value, to.ty).filter(|_| takes_temporary)?;
        let drops_const = value.is_const_place() && self.types.is_aggregate(value.ty);
        match self.types.borrowed(to.ty) {
            Some(Qualified { is_const: false, .. }) if drops_const => None,
            target => Some(Rank { distance, adds_const: target.map(|it| it.is_const) }),
        }
    }

    /// For braces, or a name that several of the host's enums have.
    fn written_distance(&self, written: &ast::Expr<'s>, to: TypeId) -> Option<Distance> {
        let ast::ExprKind::List(elements) = written.kind else {
            return to.as_enum().map(|_| Distance::Exact);
        };
        match self.types.get(to) {
            Type::Struct(_) | Type::List(_) | Type::Map(..) => Some(Distance::Wrapping),
            Type::Span(_) => None,
            _ => (elements.len() <= 1).then_some(Distance::Conversion),
        }
    }

    /// A conversion that loses information counts too, as in C++, and is refused once it is chosen.
    fn distance(&mut self, value: &Expr, to: TypeId) -> Option<Distance> {
        let from = value.ty;
        let wrapped = match self.types.as_struct(to).map(|it| it.kind.clone()) {
            _ if from == to || to == TypeId::ERROR => return Some(Distance::Exact),
            _ if self.is_copy_of(to, from) => true,
            Some(StructKind::Optional(held)) => {
                from == TypeId::NULLOPT || self.distance(value, held).is_some()
            }
            Some(StructKind::Function(signature)) => {
                from == TypeId::NULL || self.may_be_called_as(from, &signature)
            }
            Some(_) => self.types.as_struct(from).and_then(|it| it.variant()) == Some(to),
            None => false,
        };
        if wrapped {
            return Some(Distance::Wrapping);
        }
        let may_view =
            |from: Qualified, to: Qualified| from.ty == to.ty && from.is_const <= to.is_const;
        match (self.types.get(from), self.types.get(to)) {
            _ if to.as_enum().is_some() => {
                (from.as_enum() == to.as_enum()).then_some(Distance::Exact)
            }
            (Type::Float, Type::Double) => Some(Distance::Promotion),
            _ if from.is_integer() && from.promoted() == to => Some(Distance::Promotion),
            _ if from.is_number() && to.is_number() => Some(Distance::Conversion),
            _ if from.is_scoped_enum() => None,
            (Type::Pointer(from), Type::Pointer(to))
            | (Type::Span(from), Type::Span(to))
            | (Type::Ref(from), Type::Ref(to)) => may_view(from, to).then_some(Distance::Exact),
            (Type::Array(element, _), Type::Span(wanted)) => {
                (element == wanted.ty).then_some(Distance::Exact)
            }
            (Type::String, Type::StringView) => Some(Distance::Promotion),
            (Type::Null, Type::Ref(_)) => Some(Distance::Conversion),
            _ => self.conversion_cost(value, to).map(|_| Distance::Conversion),
        }
    }

    /// Whether a parameter `from`, as an argument, fits the parameter `to`.
    pub fn fits(&mut self, from: Parameter, to: Parameter) -> bool {
        self.takes(&Argument::Checked(Expr::placeholder(from.ty)), to)
    }

    /// Calls `instance` with `captures`, and then with `arguments` converted for it.
    pub fn call_instance(
        &mut self,
        instance: InstanceId,
        receiver: Receiver,
        captures: Vec<Expr>,
        mut arguments: Vec<Argument<'s>>,
        site: Site<'s>,
    ) -> Expr {
        let Declaration { syntax, kind, namespace, .. } =
            self.functions[self.functions[instance].declaration];
        let (skipped, objects) = leading(kind, receiver);
        let instance = self.instance_for_copies(instance, &mut arguments[skipped..], site.span);
        let (params, span) = (self.signature(instance).params, site.span);
        let (given, mut arguments) = (arguments.len() - skipped, arguments.into_iter());
        let unused = arguments.by_ref().take(skipped).next();

        let mut values = captures;
        for (position, (argument, &param)) in arguments.zip(&*params).enumerate() {
            let value = match argument {
                Argument::Checked(object)
                    if position < objects && object.is_const_place() && !param.ty.is_const =>
                {
                    let message = format!(
                        "`{}` may change its object, which is `const` here",
                        site.name.text
                    );
                    let error = Diagnostic::error(object.span, message)
                        .related(syntax.name.span, "defined here");
                    self.refuse(
                        error.help("if it changes nothing, write `const` after its parameters"),
                    )
                }
                _ => self.pass(argument, param),
            };
            self.add_flattened(value, &mut values);
        }
        values.extend(
            (given..params.len()).map(|position| self.default_argument(instance, position, span)),
        );

        if !self.namespaces[namespace].is_library
            || params.iter().any(|it| self.is_callable(it.ty.ty))
        {
            self.note_run_time(span);
        }
        let (result, id) = (self.result_of(instance, span), self.function_id(instance));
        self.note_function(site.name, self.functions[instance].declaration);
        let answer = self.call_with_result(id, values, result, span);
        match unused {
            Some(Argument::Checked(object)) => self.after(object, answer),
            _ => answer,
        }
    }

    /// A result that is a reference gives a place.
    pub fn call_with_result(
        &mut self,
        id: FunctionId,
        values: Vec<Expr>,
        result: Parameter,
        span: Span,
    ) -> Expr {
        let ty = self.carrier(result);
        let answer = self.script_call(id, values, ty, span);
        if result.is_reference() { self.dereference(answer, span) } else { answer }
    }
}
