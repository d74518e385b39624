//! One function in C: its declarations, the order of its statements, and the way in from outside.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use foldhash::HashMap;
use strum::VariantArray;

use super::File;
use super::calls::callees;
use super::links::Link;
use super::registers::Registers;
use super::spelling::{class_type, comment, function_name, link_name};
use crate::bytecode::{self, Function, FunctionId, Instructions, Module, Pc, Reg, Signature};
use crate::scalar::Class;

/// C makes a frame before any code can check that it fits. One of up to this size lies well within
/// what the runtime leaves below the limit; a larger one is checked by a function of its own.
const SMALL_FRAME: u32 = 4096;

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
    /// The starts of the frame's objects that are used.
    pub objects: BTreeSet<u32>,
    /// The position among the collector's roots of each register that has one.
    roots: HashMap<Reg, usize>,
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
            objects: BTreeSet::new(),
            roots: HashMap::default(),
            window: None,
        }
    }

    fn parameters(&self) -> impl Iterator<Item = (Reg, Class)> + use<'a> {
        (0..).map(Reg).zip(self.function.signature.params.iter().copied())
    }

    fn head(&self, name: &str) -> String {
        let declared =
            |(reg, class)| format!(", {} {}", class_type(class), self.registers.read(reg));
        let parameters: String = self.parameters().map(declared).collect();
        format!("{} {name}(ds_vm *vm{parameters})", result_type(&self.function.signature))
    }

    pub fn prototype(&self) -> String {
        format!("static inline {}", self.head(&function_name(self.module, self.id)))
    }

    pub fn write(mut self, out: &mut String) -> fmt::Result {
        let Function { name: source_name, source_type, frame_bytes, .. } = self.function;
        let name = function_name(self.module, self.id);
        let failure = format!("({}){{.failed = 1}}", result_type(&self.function.signature));
        let check = format!("if (ds_cannot_enter(vm, {frame_bytes})) return {failure};");
        writeln!(out, "\n/* {} */", comment(&format!("{source_name}: {source_type}")))?;
        if *frame_bytes > SMALL_FRAME {
            writeln!(out, "DS_APART static {} {{", self.head(&format!("body_{name}")))?;
            self.write_body(out, "", &failure)?;
            let names = self.parameters().map(|(reg, _)| format!(", {}", self.registers.read(reg)));
            let call = format!("body_{name}(vm{})", names.collect::<String>());
            writeln!(out, "\n{} {{\n    {check}\n    return {call};\n}}", self.prototype())?;
        } else {
            // A function that calls no other cannot recurse, and looks for a stop in its loops.
            let is_leaf = callees(self.function).next().is_none();
            writeln!(out, "{} {{", self.prototype())?;
            self.write_body(out, if is_leaf { "" } else { &check }, &failure)?;
        }
        self.write_entry(out, &name)
    }

    fn write_body(&mut self, out: &mut String, check: &str, failure: &str) -> fmt::Result {
        if !check.is_empty() {
            self.statement(check);
        }
        for (reg, _) in self.parameters().filter(|it| it.1 == Class::Ptr) {
            self.keep_alive(reg);
        }
        self.translate_all()?;
        self.write_declarations(out)?;
        writeln!(out, "{}failed: DS_UNUSED;\n    return {failure};\n}}", self.statements)
    }

    fn translate_all(&mut self) -> fmt::Result {
        let body: Vec<_> = Instructions::new(&self.function.code, Pc(0)).collect();
        let loops = bytecode::loops(&body);
        let mut loops = loops.iter().peekable();
        let handlers = self.function.handlers.iter().filter_map(|it| it.1);
        let targets = body.iter().flat_map(|(_, instr)| instr.targets()).copied();
        let labels: BTreeSet<Pc> = targets.chain(handlers).collect();
        let mut quoted_line = 0;
        for (pc, instr) in &body {
            self.pc = *pc;
            if labels.contains(pc) {
                self.registers.arrive_at(*pc);
                writeln!(self.statements, "L{}:", pc.0)?;
            }
            if let Some(starting) = loops.next_if(|it| it.header == *pc) {
                self.statement(format_args!("DS_POLL({});", starting.last.0));
            }
            self.quote_source(&mut quoted_line);
            self.translate(instr);
        }
        Ok(())
    }

    /// Writes the line that the instruction at hand comes from, unless it is `quoted` already.
    fn quote_source(&mut self, quoted: &mut usize) {
        let span = self.function.span_at(self.pc);
        let file = self.file.sources.file(span);
        let (line, start) = file.line_at(file.range(span).start);
        if std::mem::replace(quoted, line) != line {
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
            if self.may_collect() {
                writeln!(out, "    DS_SHOW_TO_COLLECTOR(object{start});")?;
            }
        }
        if let Some(words) = self.window {
            writeln!(out, "    ds_word window[{}];", words.max(1))?;
        }
        if !self.roots.is_empty() {
            writeln!(out, "    DS_UNUSED ds_ptr volatile roots[{}];", self.roots.len())?;
        }
        Ok(())
    }

    /// The way in from the runtime, which passes a row of registers.
    fn write_entry(&self, out: &mut String, name: &str) -> fmt::Result {
        let signature = &self.function.signature;
        let word =
            |(reg, class): (Reg, Class)| format!(", window[{}].{}", reg.0, word_member(class));
        let call = format!("{name}(vm{})", self.parameters().map(word).collect::<String>());
        writeln!(
            out,
            "\nstatic void enter_{name}(ds_vm *vm, const void *data, ds_word *window) {{"
        )?;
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

    fn may_collect(&self) -> bool {
        self.file.may_collect[self.id.index()]
    }

    /// Stores the address in `reg` where the collector sees it. A C compiler may keep its own
    /// variables in a form that points to nothing, such as the distance between two objects.
    pub fn keep_alive(&mut self, reg: Reg) {
        if self.may_collect() {
            let next = self.roots.len();
            let root = *self.roots.entry(reg).or_insert(next);
            self.statement(format_args!("roots[{root}] = {};", self.registers.read(reg)));
        }
    }
}
