//! Globals and `static` variables, and the function that gives them their first values.

use foldhash::HashMap;

use super::fingerprint::Fingerprint;
use super::variables::known_value;
use crate::check::Checker;
use crate::check::names::{Home, Symbol, Variable};
use crate::check::tree::{self, Expr, ExprKind, Place, Root, Stmt};
use crate::check::types::{Qualified, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::service::Service;
use crate::source::Span;
use crate::symbols::Global;
use crate::syntax::ast;

/// A global of this many bytes starts a cache line, so that no vector of it straddles two.
const ALIGNED_FROM: u32 = 256;
const CACHE_LINE: u32 = 64;

#[derive(Default)]
pub struct Globals {
    /// What gives globals the values that are only literals. It runs first, so that no call sees those unset.
    literals: Vec<Stmt>,
    /// What gives the others theirs, in order.
    computed: Vec<Stmt>,
    /// The first place of either.
    span: Option<Span>,
    /// How often each name has been used.
    names: HashMap<String, u32>,
}

/// What is known of the initialiser that is being checked.
#[derive(Default)]
pub struct Initializing {
    pub name: String,
    /// The variable's offset, if it has its place already.
    offset: Option<u32>,
    /// The first place at which it reads a variable, or calls the script or the host.
    pub run_time: Option<Span>,
    /// Whether it makes any call at all, of the library too.
    pub makes_calls: bool,
    pub constants_used: Fingerprint,
}

impl<'s> Checker<'_, 's> {
    /// Notes that what stands at `span` is not known until the program runs.
    pub fn note_run_time(&mut self, span: Span) {
        self.context
            .initializing
            .iter_mut()
            .for_each(|global| _ = global.run_time.get_or_insert(span));
    }

    pub fn is_being_initialized(&self, variable: Variable) -> bool {
        matches!((variable.home, &self.context.initializing), (Home::Global(offset), Some(global)) if global.offset == Some(offset))
    }

    /// `base` is missing for `auto`.
    pub fn global_variable(
        &mut self,
        base: Option<Qualified>,
        is_const: bool,
        variable: &ast::Variable<'s>,
    ) {
        let (name, is_static_local) = (variable.name, !self.context.blocks.names.is_top_level());
        let full_name = if is_static_local {
            format!("{}::{}", self.body.name, name.text)
        } else {
            format!("::{}", self.qualified(name.text))
        };
        let own = Initializing {
            name: full_name.trim_start_matches("::").to_owned(),
            ..Initializing::default()
        };
        let outer = self.context.initializing.replace(own);
        let (locals_before, open_before) = (self.body.locals.len(), self.body.open_locals.len());

        // With its place known early, a lambda in the initialiser can name the global.
        let mut early = None;
        let (declared, value) =
            self.variable_and_value(base, is_const, variable, |this, declared| {
                let (position, variable) = this.add_global(&full_name, name, declared);
                this.context
                    .initializing
                    .iter_mut()
                    .for_each(|it| it.offset = position.map(|at| this.program.globals[at].offset));
                early = Some((position, variable));
            });
        let (position, placed) =
            early.unwrap_or_else(|| self.add_global(&full_name, name, declared));
        let known = known_value(placed.ty, value.as_ref());
        self.level().names.rebind(name.text, Symbol::Variable(Variable { known, ..placed }));

        let mut own = std::mem::replace(&mut self.context.initializing, outer).unwrap_or_default();
        own.run_time = own.run_time.or(value
            .as_ref()
            .filter(|_| self.body.locals.len() > locals_before)
            .map(|it| it.span));
        self.close_locals(open_before);
        let (Some(position), Some(value)) = (position, value) else { return };
        if let Some(written) = variable.value.as_ref().filter(|_| !placed.ty.is_const) {
            self.program.globals[position].initializer =
                self.fingerprint(written, &value, declared.ty, own.constants_used);
        }
        let offset = self.program.globals[position].offset;
        match own.run_time {
            _ if !self.types.has_pointers(value.ty) && is_constant(&value) => {
                self.store_initial(offset, &value)
            }
            Some(span) if !self.body.is_initializer() => self.report(not_constant(span)),
            run_time => {
                self.initialize_at_start(position, value, run_time.is_some() || own.makes_calls)
            }
        }
    }

    /// Gives a global its place, and binds it. Its position among the globals is missing after an error.
    fn add_global(
        &mut self,
        full_name: &str,
        name: ast::Name<'s>,
        declared: Qualified,
    ) -> (Option<usize>, Variable) {
        let position = self.place_global(full_name, declared, name.span);
        let variable = match position {
            Some(at) => Variable {
                home: Home::Global(self.program.globals[at].offset),
                ty: self.erase(declared),
                known: None,
            },
            None => Variable { home: Home::Global(0), ty: Qualified::ERROR, known: None },
        };
        self.level().names.rebind(name.text, Symbol::Variable(variable));
        (position, variable)
    }

    pub fn place_global(&mut self, name: &str, declared: Qualified, span: Span) -> Option<usize> {
        let layout = self.stored_layout(self.types.erased(declared.ty), "a global", span)?;
        let align = if layout.size >= ALIGNED_FROM { CACHE_LINE } else { layout.align };
        let offset = self.program.globals_bytes.next_multiple_of(align);
        if offset + layout.size > limits::OBJECT_BYTES {
            let message = format!("the globals take more than {} bytes", limits::OBJECT_BYTES);
            self.report(Diagnostic::error(span, message));
            return None;
        }
        self.program.globals_bytes = offset + layout.size;
        // Two `static`s of one function may have the same name.
        let uses = self.globals.names.entry(name.to_owned()).or_default();
        let name = if *uses > 0 { format!("{name}#{uses}") } else { name.to_owned() };
        *uses += 1;
        let (ty, is_const) = (self.types.position(declared.ty), declared.is_const);
        self.program.globals.push(Global { name, offset, ty, is_const, initializer: 0 });
        if is_const && layout.has_handles {
            self.program.frozen_globals.insert(offset);
        }
        if layout.has_pointers {
            self.program.global_roots.push(offset..offset + layout.size);
        }
        Some(self.program.globals.len() - 1)
    }

    fn store_initial(&mut self, offset: u32, value: &Expr) {
        match &value.kind {
            ExprKind::Constant(bits) => {
                let bytes = &bits.to_le_bytes()[..self.types.size(value.ty).min(8) as usize];
                match self.program.initial_globals.last_mut() {
                    Some((start, run)) if *start + run.len() as u32 == offset => run.extend(bytes),
                    _ => self.program.initial_globals.push((offset, bytes.to_vec())),
                }
            }
            ExprKind::Aggregate { parts, .. } => {
                parts.iter().for_each(|(inner, part)| self.store_initial(offset + inner, part))
            }
            ExprKind::Read(Place { root: Root::Temporary(literal), .. }) => {
                self.store_initial(offset, literal)
            }
            _ => unreachable!("the value is constant"),
        }
    }

    /// Has the initialiser give `value` to the global at `position`.
    fn initialize_at_start(&mut self, position: usize, value: Expr, is_computed: bool) {
        let (&Global { offset, ty, is_const, .. }, span) =
            (&self.program.globals[position], value.span);
        let place = Place::new(Root::Global(offset), Qualified::mutable(value.ty), span);
        let statements = if is_computed && !is_const {
            // A function that an earlier initialiser called may have written to it.
            vec![Stmt::Expr(Expr::new(
                ExprKind::Assign(Box::new(place), Box::new(value)),
                TypeId::VOID,
                span,
            ))]
        } else if self.program.frozen_globals.contains(&offset) {
            let address = Expr::new(ExprKind::AddressOf(place), TypeId::NULL, span);
            let freeze = self.service(
                Service::Freeze { ty, may_be_shared: is_computed },
                vec![address],
                TypeId::VOID,
                span,
            );
            vec![Stmt::Initialize(offset, value), Stmt::Expr(freeze)]
        } else {
            vec![Stmt::Initialize(offset, value)]
        };
        let Globals { literals, computed, span: first, .. } = &mut self.globals;
        first.get_or_insert(span);
        if is_computed { computed } else { literals }.extend(statements);
    }

    /// Adds the function that gives globals the values that are not plain bytes, if any are not.
    pub fn add_initializer(&mut self) {
        let Globals { mut literals, computed, span: Some(span), .. } =
            std::mem::take(&mut self.globals)
        else {
            return;
        };
        literals.extend(computed);
        let id = *self.program.initializer.insert(self.functions.reserve());
        self.body.has_references = true;
        let function = self.take_function(span, 0, literals);
        self.finish_function(id, tree::Function { is_library: false, ..function });
    }
}

fn is_constant(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Constant(_) => true,
        ExprKind::Aggregate { parts, .. } => parts.iter().all(|(_, part)| is_constant(part)),
        ExprKind::Read(Place { root: Root::Temporary(literal), path, .. }) => {
            path.is_empty() && is_constant(literal)
        }
        _ => false,
    }
}

fn not_constant(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this `static` needs a constant initialiser")
        .label("not a constant")
        .help("make it a global, which a call may set when the instance starts")
}
