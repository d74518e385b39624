//! One function in C: its declarations, the order of its statements, and the way in from outside.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use foldhash::HashMap;
use strum::VariantArray;

use super::File;
use super::links::Link;
use super::polls;
use super::registers::Registers;
use super::spelling::{class_type, comment, function_name, link_name};
use crate::bytecode::{self, Function, FunctionId, Instructions, Module, Pc, Reg, Signature};
use crate::scalar::Class;
use crate::source::Span;

/// A frame of up to this size lies well within what the runtime leaves below the limit. A function
/// with a larger one is never inlined, as its caller's frame would then be made before the check.
pub const SMALL_FRAME: u32 = 4096;

pub struct Writer<'a> {
    pub file: &'a File<'a>,
    pub module: &'a Module,
    pub function: &'a Function,
    pub id: FunctionId,
    links: &'a [Link],
    pub registers: Registers<'a>,
    statements: String,
    /// The instruction at hand.
    pub pc: Pc,
    /// Whether the call just before, with no label between, checked the stack.
    pub has_checked_stack: bool,
    /// The starts of the frame's objects that are used.
    pub objects: BTreeSet<u32>,
    /// The declarations of the types through which it reaches globals.
    pub views: BTreeSet<String>,
    /// The most registers that a call of an import takes, if there is one.
    pub window: Option<usize>,
}

/// The C type in which results come back, beside whether the call failed.
pub fn result_type(signature: &Signature) -> String {
    match signature.results[..] {
        [] => "ds_void_result".to_owned(),
        [class] => format!("ds_{class}_result"),
        _ => "ds_span_result".to_owned(),
    }
}

/// The fields of that type.
pub const RESULT_FIELDS: [&str; 2] = ["value", "length"];

/// The member of a `ds_word` that holds a `class`.
pub fn word_member(class: Class) -> Class {
    if class == Class::I32 { Class::I64 } else { class }
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File<'a>, id: FunctionId, links: &'a [Link]) -> Writer<'a> {
        let function = file.module.function(id);
        Writer {
            file,
            module: file.module,
            function,
            id,
            links,
            registers: Registers::new(function, file.sources),
            statements: String::new(),
            pc: Pc(0),
            has_checked_stack: false,
            objects: BTreeSet::new(),
            views: BTreeSet::new(),
            window: None,
        }
    }

    fn parameters(&self) -> impl Iterator<Item = (Reg, Class)> + use<'a> {
        (0..).map(Reg).zip(self.function.signature.params.iter().copied())
    }

    fn inlining(&self) -> &'static str {
        /// Copying a longer function into itself takes the C compiler long, and gains little.
        const SHORT_RECURSION: usize = 40;
        let calls_itself = self.file.calls.callees[self.id.index()].contains(&self.id);
        match self.function {
            Function { frame_bytes, .. } if *frame_bytes > SMALL_FRAME => "DS_APART ",
            Function { code, .. } if calls_itself && code.len() > SHORT_RECURSION => "",
            _ => "inline ",
        }
    }

    pub fn prototype(&self) -> String {
        let declared =
            |(reg, class)| format!(", {} {}", class_type(class), self.registers.read(reg));
        format!(
            "static {}{} {}(ds_vm *vm{})",
            self.inlining(),
            result_type(&self.function.signature),
            function_name(self.module, self.id),
            self.parameters().map(declared).collect::<String>()
        )
    }

    pub fn write(&mut self, out: &mut String) -> fmt::Result {
        let Function { name, source_type, signature, .. } = self.function;
        writeln!(out, "\n/* {} */", comment(&format!("{name}: {source_type}")))?;
        writeln!(out, "{} {{", self.prototype())?;
        for (reg, _) in self.parameters().filter(|it| it.1 == Class::Ptr) {
            self.keep_alive(reg);
        }
        self.translate_all()?;
        self.write_declarations(out)?;
        writeln!(out, "{}failed: DS_UNUSED;", self.statements)?;
        let (unlink, ty) = (self.unlink_roots(), result_type(signature));
        writeln!(out, "    {unlink}return ({ty}){{.failed = 1}};\n}}")?;
        self.write_entry(out)
    }

    fn translate_all(&mut self) -> fmt::Result {
        let body: Vec<_> = Instructions::new(&self.function.code, Pc(0)).collect();
        let loops = bytecode::loops(&body);
        let mut loops = loops.iter().peekable();
        let handlers: BTreeSet<Pc> = self.function.handlers.iter().filter_map(|it| it.1).collect();
        let targets = body.iter().flat_map(|(_, instr)| instr.targets()).copied();
        let mut ways_in = HashMap::default();
        targets
            .chain(handlers.iter().copied())
            .for_each(|label| *ways_in.entry(label).or_default() += 1);
        let mut quoted_line = None;
        let mut instructions = body.iter().enumerate();
        while let Some((index, (pc, instr))) = instructions.next() {
            self.pc = *pc;
            let (mut poll_before, mut poll_inside) = (None, None);
            if let Some(starting) = loops.next_if(|it| it.header == *pc) {
                let last = body.partition_point(|it| it.0 < starting.last);
                let is_short = polls::is_short(&body, index, last, &ways_in);
                let poll = if is_short { &mut poll_before } else { &mut poll_inside };
                *poll = Some(format!("DS_POLL({});", starting.last.0));
            }
            poll_before.inspect(|poll| self.statement(poll));
            if ways_in.contains_key(pc) {
                self.registers.arrive_at(*pc);
                self.has_checked_stack = false;
                // The only check that a handler guards may be one that is not needed.
                let unused = if handlers.contains(pc) { " DS_UNUSED;" } else { "" };
                writeln!(self.statements, "L{}:{unused}", pc.0)?;
            }
            poll_inside.inspect(|poll| self.statement(poll));
            self.quote_source(&mut quoted_line);
            match self.try_choice(&body[index..], &ways_in) {
                true => _ = instructions.nth(2),
                false => self.translate(instr),
            }
        }
        Ok(())
    }

    /// Writes the line that the instruction at hand comes from, unless it is `quoted` already.
    fn quote_source(&mut self, quoted: &mut Option<Span>) {
        let span = self.function.span_at(self.pc);
        let file = self.file.sources.file(span);
        let (line, start) = file.line_at(file.range(span).start);
        let line_start = file.span(start..start);
        if quoted.replace(line_start) != Some(line_start) {
            let text: String =
                file.text()[start..].chars().take_while(|&c| c != '\n').take(200).collect();
            self.statement(format_args!("/* {line}: {} */", comment(&text)));
        }
    }

    fn write_declarations(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "    enum {{ SELF = LINK_{} }};", function_name(self.module, self.id))?;
        for &link in self.links.iter().filter(|link| matches!(link, Link::Global(_))) {
            let name = link_name(self.module, link);
            writeln!(out, "    const ds_ptr {name} = ds_global(vm, LINK_{name});")?;
        }
        for &class in Class::VARIANTS {
            for names in self.registers.locals(class).chunks(6) {
                writeln!(out, "    DS_UNUSED {} {} = 0;", class_type(class), names.join(" = 0, "))?;
            }
        }
        for &start in &self.objects {
            let size = (self.object_at(start).end - start).max(1);
            writeln!(out, "    _Alignas(8) char object{start}[{size}];")?;
        }
        if let Some(words) = self.window {
            writeln!(out, "    ds_word window[{}];", words.max(1))?;
        }
        self.declare_roots(out)
    }

    /// The way in from the runtime, which passes a row of registers.
    fn write_entry(&self, out: &mut String) -> fmt::Result {
        let (name, signature) = (function_name(self.module, self.id), &self.function.signature);
        let word =
            |(reg, class): (Reg, Class)| format!(", window[{}].{}", reg.0, word_member(class));
        let call = format!("{name}(vm{})", self.parameters().map(word).collect::<String>());
        writeln!(
            out,
            "\nstatic void enter_{name}(ds_vm *vm, const void *data, ds_word *window) {{"
        )?;
        writeln!(out, "    if (ds_cannot_enter(vm, {})) return;", self.function.frame_bytes)?;
        writeln!(out, "    DS_UNUSED {} result = {call};", result_type(signature))?;
        for (at, (&class, field)) in signature.results.iter().zip(RESULT_FIELDS).enumerate() {
            writeln!(out, "    window[{at}].{} = result.{field};", word_member(class))?;
        }
        writeln!(out, "}}")
    }

    pub fn statement(&mut self, text: impl fmt::Display) {
        writeln!(self.statements, "    {text}").expect("a string takes any text");
    }

    /// The object of the frame that holds the byte at `offset`.
    pub fn object_at(&self, offset: u32) -> std::ops::Range<u32> {
        let starts = &self.function.frame_objects;
        let next = starts.partition_point(|&start| start <= offset);
        starts[next - 1]..starts.get(next).copied().unwrap_or(self.function.frame_bytes)
    }
}
