//! Checked tree to bytecode.
//!
//! Scalars live in variable registers, and expressions use the temporaries above those as a
//! stack, so a call's arguments are already where the callee's frame begins.

mod aggregate;
mod call;
mod code;
mod condition;
mod expression;
mod following;
mod frame;
mod layout;
mod place;
mod polls;
mod statement;
mod switch;

use self::code::{Code, Finished, Label};
use self::following::Following;
use self::frame::Frame;
use crate::bytecode::{self, FunctionId, Instr, Module, Reg, Signature};
use crate::check::safety::growth::FunctionGrowth;
use crate::check::tree::{self, LocalId, LocalName, Program};
use crate::check::types::{TypeId, Types};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits;
use crate::scalar::Class;
use crate::symbols::{Home, Local};

/// The functions that have been translated so far.
#[derive(Default)]
pub struct Functions {
    emitted: Vec<bytecode::Function>,
    too_large: Vec<Diagnostic>,
    move_counter: Option<u32>,
}

impl Functions {
    /// Translates a function that has no errors. They may come in any order.
    pub fn add(
        &mut self,
        types: &Types,
        id: FunctionId,
        function: &tree::Function,
        growth: Option<FunctionGrowth<'_>>,
    ) {
        self.emitted.resize_with(self.emitted.len().max(id.index() + 1), Default::default);
        match emit_function(types, function, growth, &mut self.move_counter) {
            Ok(function) => self.emitted[id.index()] = function,
            Err(error) => self.too_large.push(*error),
        }
    }
}

/// Puts together a program that has no errors. Reports any function that is too large.
pub fn module(program: Program, functions: Functions, diagnostics: &mut Diagnostics) -> Module {
    let Program {
        types,
        imports,
        globals_bytes,
        initial_globals,
        data,
        initializer,
        global_roots,
        shapes,
        globals,
        host_structs,
        host_values,
        frozen_globals: _,
        tests: _,
        notes: _,
    } = program;
    let mut host_structs: Vec<_> = host_structs.into_keys().collect();
    host_structs.sort_unstable();
    functions.too_large.into_iter().for_each(|error| diagnostics.report(error));
    Module {
        functions: functions.emitted,
        imports,
        globals_bytes,
        initial_globals,
        data: data.into(),
        initializer,
        global_roots,
        move_counter: functions.move_counter,
        shapes,
        globals,
        types: types.outlines(),
        host_values: host_values.into_iter().collect(),
        host_structs,
    }
}

struct Emitter<'a> {
    types: &'a Types,
    function: &'a tree::Function,
    code: Code,
    frame: Frame,
    /// Where `break` and `continue` go, innermost last.
    break_labels: Vec<Label>,
    continue_labels: Vec<Label>,
    /// The register that holds [`tree::ExprKind::Current`].
    current: Reg,
    /// The structs and arrays in the frame that hold pointers, and that only this statement needs.
    spent: Vec<(u32, TypeId)>,
    following: Option<Following<'a>>,
}

/// Sets `move_counter` if the function reads that.
fn emit_function(
    types: &Types,
    function: &tree::Function,
    growth: Option<FunctionGrowth<'_>>,
    move_counter: &mut Option<u32>,
) -> Result<bytecode::Function, Box<Diagnostic>> {
    let frame = Frame::new(types, function, growth.is_some());
    let mut emitter = Emitter {
        types,
        function,
        code: Code::new(function.span),
        following: growth
            .zip(frame.moves_seen())
            .map(|(growth, seen)| Following::new(growth, seen)),
        frame,
        break_labels: Vec::new(),
        continue_labels: Vec::new(),
        current: Reg(0),
        spent: Vec::new(),
    };
    emitter.spill_parameters();
    emitter.start_following();
    emitter.statements(&function.body);
    emitter.fall_off_the_end();

    let Emitter { code, frame, following, .. } = emitter;
    let too_large = |what: String, help| {
        let message = format!("`{}` needs more than {what}", function.name);
        Box::new(Diagnostic::error(function.span, message).help(help))
    };
    let most_followed = following.map_or(0, |it| it.most_followed);
    if most_followed > limits::FOLLOWED_BORROWS {
        let what =
            format!("{} borrows in scope where a list or a map may grow", limits::FOLLOWED_BORROWS);
        return Err(too_large(what, "end their scopes sooner, or keep indices"));
    }
    *move_counter = move_counter.or(growth.filter(|_| most_followed > 0).map(|it| it.counter));
    if frame.register_count() as usize > limits::REGISTERS {
        let help = "keep some of its variables in an array, or split it";
        return Err(too_large(format!("{} registers", limits::REGISTERS), help));
    }
    let frame_bytes =
        u32::try_from(frame.bytes()).ok().filter(|&bytes| bytes <= limits::OBJECT_BYTES);
    let Some(frame_bytes) = frame_bytes else {
        let what = format!("{} bytes for its arrays and structs", limits::OBJECT_BYTES);
        return Err(too_large(what, "make the large ones `static` or global"));
    };

    let Finished { code, spans, handlers, fields } = code.finish();
    Ok(bytecode::Function {
        name: function.name.clone(),
        source_type: source_type(types, function),
        for_host: function.for_host.clone(),
        span: function.span,
        signature: signature(types, function),
        register_count: frame.register_count(),
        locals: named_locals(types, function, &frame),
        frame_objects: frame.objects().to_vec(),
        frame_roots: frame.roots().to_vec(),
        variables: frame.into_variables(),
        frame_bytes,
        code,
        spans,
        handlers,
        fields,
        is_library: function.is_library,
        inlining: function.inlining,
        has_disjoint_spans: false,
    })
}

/// `int(long, double)`
fn source_type(types: &Types, function: &tree::Function) -> String {
    let mut text = String::with_capacity(16 * (function.param_count + 1));
    types.write_name(function.result, &mut text);
    text.push('(');
    for (position, param) in function.locals[..function.param_count].iter().enumerate() {
        if position > 0 {
            text += ", ";
        }
        types.write_name(param.ty, &mut text);
    }
    text + ")"
}

fn named_locals(types: &Types, function: &tree::Function, frame: &Frame) -> Vec<Local> {
    let named = (0..).map(LocalId).zip(&function.locals).filter_map(|(id, local)| {
        let (LocalName::Written(name) | LocalName::This(name)) = local.name?;
        Some(Local {
            name,
            is_this: matches!(local.name, Some(LocalName::This(_))),
            scope: name.to(local.last_statement),
            ty: types.position(local.ty),
            home: frame.home(id),
            is_parameter: id.index() < function.param_count,
        })
    });
    named.collect()
}

fn signature(types: &Types, function: &tree::Function) -> Signature {
    let mut signature = Signature::default();
    match types.is_aggregate(function.result) {
        true => signature.params.push(Class::Ptr),
        false => signature.results.extend_from_slice(types.classes(function.result)),
    }
    for param in &function.locals[..function.param_count] {
        signature.params.extend_from_slice(types.classes(param.ty));
    }
    signature
}

impl Emitter<'_> {
    fn push(&mut self, instr: Instr) {
        self.code.push(&instr);
    }

    /// Runs `inside`, then frees the temporaries that it took.
    fn with_temporaries<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let top = self.frame.top();
        let result = inside(self);
        self.frame.release_from(top);
        result
    }

    /// Moves each parameter whose address is taken into the frame's memory.
    fn spill_parameters(&mut self) {
        for index in 0..self.function.param_count {
            let local = LocalId(index as u32);
            if let Home::Memory(_) = self.frame.home(local) {
                let (location, src) = (self.local_location(local), self.frame.incoming(local));
                self.with_temporaries(|this| {
                    this.store(location, this.function.locals[index].ty, src)
                });
            }
        }
    }

    /// Only `main` and `void` functions get here. As in C, `main` gives 0.
    fn fall_off_the_end(&mut self) {
        self.code.set_span(self.function.end);
        let classes = signature(self.types, self.function).results;
        let src = self.frame.temporaries(classes.len());
        self.zero_registers(src, &classes);
        self.push(Instr::Return { src, count: classes.len() as u8 });
    }

    fn zero_registers(&mut self, first: Reg, classes: &[Class]) {
        for (at, &class) in classes.iter().enumerate() {
            self.push(Instr::Const { dst: first.plus(at), class, bits: 0 });
        }
    }

    fn copy_registers(&mut self, dst: Reg, src: Reg, count: usize) {
        for at in (0..count).filter(|_| dst != src) {
            self.push(Instr::Move { dst: dst.plus(at), src: src.plus(at) });
        }
    }
}
