//! One bytecode instruction in C, by the helpers of `prelude.h`.

use std::fmt::Display;

use foldhash::HashMap;

use super::function::{RESULT_FIELDS, SMALL_FRAME, Writer, result_type, word_member};
use super::links::{Link, link_at};
use super::registers::Target;
use super::spelling::{constant, function_name, link_name, memory_type};
use crate::bytecode::{FunctionId, ImportId, Instr, Length, MemKind, Operand, Pc, Reg};
use crate::scalar::{BinaryOp, Class, Cond};

impl Writer<'_> {
    pub fn translate(&mut self, instr: &Instr) {
        match *instr {
            Instr::Move { dst, src } if dst == src => self.statement(";"),
            Instr::Move { dst, src } => self.assign(dst, self.registers.class(src), self.read(src)),
            Instr::Const { dst, class, bits } => self.assign(dst, class, constant(class, bits)),
            Instr::Address { dst, offset, .. } => self.address(dst, offset),
            Instr::Unary { op, dst, src } => {
                self.assign(dst, op.output(), format!("ds_{op}({})", self.read(src)));
            }
            Instr::Binary { op, class, dst, lhs, rhs } => {
                let (lhs, rhs) = (self.read(lhs), self.operand(rhs));
                if instr.can_fail() {
                    self.check_divisor(op, class, &lhs, &rhs);
                }
                self.assign(dst, class, binary(op, class, &lhs, &rhs));
            }
            Instr::Math { function, dst, first, second } => {
                let link = link_name(self.module, Link::Math(function));
                let (first, second) = (self.read(first), self.read(second));
                self.assign(
                    dst,
                    Class::F64,
                    format!("ds_math(vm, LINK_{link}, {first}, {second})"),
                );
            }
            Instr::Compare { cond, class, dst, lhs, rhs } => {
                self.assign(dst, Class::I32, self.test(cond, class, lhs, Operand::Reg(rhs)));
            }

            Instr::Jump { target } => self.go_to("", target),
            Instr::Branch { cond, class, lhs, rhs, target } => {
                self.go_to(format!("if ({}) ", self.test(cond, class, lhs, rhs)), target);
            }
            Instr::Switch { index, ref targets } => {
                self.statement(format_args!("switch ({}) {{", self.read(index)));
                for (case, &target) in targets.iter().enumerate() {
                    self.go_to(format!("case {case}: "), target);
                }
                self.statement("}");
            }

            Instr::Load { kind, dst, base, offset, .. } => {
                let field = self.field(kind, base, offset);
                self.assign(dst, kind.class(), field);
            }
            Instr::Store { kind, src, base, offset, .. } => {
                let field = self.field(kind, base, offset);
                self.statement(format_args!("{field} = {};", self.read(src)));
            }
            Instr::Field { dst, base, offset } => {
                self.check_not_null(base);
                self.assign_inside(dst, base, plus(self.read(base), offset));
            }
            Instr::LoadAt { kind, dst, base, index, length } => {
                let element = self.element(kind, base, index, length);
                self.assign(dst, kind.class(), element);
            }
            Instr::StoreAt { kind, src, base, index, length } => {
                let element = self.element(kind, base, index, length);
                self.statement(format_args!("{element} = {};", self.read(src)));
            }
            Instr::Element { dst, base, index, length, stride } => {
                self.check_index(base, index, length);
                let (start, index) = (self.read(base), self.read(index));
                self.assign_inside(dst, base, format!("{start} + (int64_t){index} * {stride}"));
            }
            Instr::Slice { dst, span, range, stride } => self.slice(dst, span, range, stride),
            Instr::Copy { to, from, size } => {
                let (to, from) = (self.read(to), self.read(from));
                self.statement(format_args!("__builtin_memmove({to}, {from}, {size});"));
            }
            Instr::Zero { to, size } => {
                self.statement(format_args!("__builtin_memset({}, 0, {size});", self.read(to)));
            }

            Instr::Call { function, window } => self.call(function, window),
            Instr::CallHost { import, window } => self.call_import(import, window),
            Instr::Return { src, count } => {
                let values = (0..count.into()).map(|at| format!("{}, ", self.read(src.plus(at))));
                let (ty, values) =
                    (result_type(&self.function.signature), values.collect::<String>());
                let unlink = self.unlink_roots();
                self.statement(format_args!("{unlink}return ({ty}){{{values}0}};"));
            }
            Instr::Poll => self.statement(format!("DS_POLL({});", self.pc.0)),
            Instr::Fail { failure, message } => {
                let (kind, site) = (failure.to_string().to_uppercase(), self.site());
                let (text, length) = (self.read(message), self.read(message.plus(1)));
                self.statement(format_args!("DS_FAIL(DS_{kind}, {text}, {length}, {site});"));
            }
        }
    }

    /// If the next four instructions only choose between two constants, writes them as one `?:`,
    /// which C compilers turn into arithmetic.
    pub fn try_choice(&mut self, rest: &[(Pc, Instr)], ways_in: &HashMap<Pc, usize>) -> bool {
        let [
            (_, Instr::Branch { cond, class: compared, lhs, rhs, target }),
            (first, Instr::Const { dst, class, bits: otherwise }),
            (jump, Instr::Jump { target: end }),
            (second, Instr::Const { dst: same_dst, class: same_class, bits: then }),
            (after, _),
            ..,
        ] = *rest
        else {
            return false;
        };
        let is_choice = (target, end, dst, class) == (second, after, same_dst, same_class)
            && [first, jump, second].map(|pc| ways_in.get(&pc)) == [None, None, Some(&1)];
        if is_choice {
            let [then, otherwise] = [then, otherwise].map(|bits| constant(class, bits));
            let test = self.test(cond, compared, lhs, rhs);
            self.assign(dst, class, format!("{test} ? {then} : {otherwise}"));
            self.go_to("", end);
        }
        is_choice
    }

    fn read(&self, reg: Reg) -> String {
        self.registers.read(reg)
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => self.read(reg),
            Operand::Imm(imm) => imm.to_string(),
        }
    }

    fn assign(&mut self, dst: Reg, class: Class, value: String) {
        self.assign_knowing(dst, class, value, Target::Unknown);
    }

    /// Assigns an address within the object that `base`, which has been checked, points to.
    fn assign_inside(&mut self, dst: Reg, base: Reg, value: String) {
        let target = match self.registers.target(base) {
            Target::Unknown => Target::SomeObject,
            known => known,
        };
        self.assign_knowing(dst, Class::Ptr, value, target);
    }

    fn assign_knowing(&mut self, dst: Reg, class: Class, value: String, target: Target) {
        let name = self.registers.write(dst, class, target);
        self.statement(format_args!("{name} = {value};"));
        if class == Class::Ptr && self.registers.is_variable(dst) {
            self.keep_alive(dst);
        }
    }

    fn go_to(&mut self, condition: impl Display, target: Pc) {
        if target > self.pc {
            self.registers.leave_for(target);
        }
        self.statement(format_args!("{condition}goto L{};", target.0));
    }

    /// The last two arguments of every check: its position, and where a failure goes.
    fn site(&self) -> String {
        match self.function.handler_at(self.pc) {
            Some(handler) => format!("{}, L{}", self.pc.0, handler.0),
            None => format!("{}, failed", self.pc.0),
        }
    }

    fn test(&self, cond: Cond, class: Class, lhs: Reg, rhs: Operand) -> String {
        format!("ds_{cond}_{class}({}, {})", self.read(lhs), self.operand(rhs))
    }

    fn address(&mut self, dst: Reg, offset: u32) {
        let (address, target) = match link_at(self.module, &self.function.code, self.pc) {
            Some((link @ Link::Global(index), offset)) => {
                (plus(link_name(self.module, link), offset), Target::Global(index))
            }
            Some((text, _)) => {
                (format!("ds_text(vm, LINK_{})", link_name(self.module, text)), Target::SomeObject)
            }
            None => {
                let start = self.object_at(offset).start;
                self.objects.insert(start);
                (plus(format!("object{start}"), offset - start), Target::SomeObject)
            }
        };
        self.assign_knowing(dst, Class::Ptr, address, target);
    }

    fn check_divisor(&mut self, op: BinaryOp, class: Class, dividend: &str, divisor: &str) {
        let (kind, dividend) = match op {
            BinaryOp::Div | BinaryOp::Rem => ("DIVISION", dividend.to_owned()),
            _ => ("UNSIGNED_DIVISION", format!("(uint{}_t){dividend}", class.bits())),
        };
        let site = self.site();
        self.statement(format_args!("DS_CHECK_DIVISOR(DS_{kind}, {dividend}, {divisor}, {site});"));
    }

    fn check_not_null(&mut self, base: Reg) {
        if self.registers.target(base) == Target::Unknown {
            self.statement(format_args!(
                "DS_CHECK_NOT_NULL({}, {});",
                self.read(base),
                self.site()
            ));
        }
    }

    fn field(&mut self, kind: MemKind, base: Reg, offset: u32) -> String {
        self.check_not_null(base);
        self.access(kind, base, &plus(self.read(base), offset), "0")
    }

    fn check_index(&mut self, base: Reg, index: Reg, length: Length) {
        let length = match length {
            Length::Fixed(count) => count.to_string(),
            Length::Span => self.read(base.plus(1)),
        };
        let (index, site) = (self.read(index), self.site());
        self.statement(format_args!("DS_CHECK_INDEX({index}, {length}, {site});"));
    }

    fn element(&mut self, kind: MemKind, base: Reg, index: Reg, length: Length) -> String {
        self.check_index(base, index, length);
        self.access(kind, base, &self.read(base), &self.read(index))
    }

    /// Element `index` from `address` on, which lies in the object that `base` points to.
    fn access(&mut self, kind: MemKind, base: Reg, address: &str, index: &str) -> String {
        let ty = memory_type(kind);
        let Target::Global(global) = self.registers.target(base) else {
            return format!("DS_AT({ty}, {address}, {index})");
        };
        let view = format!("g{global}_as_{kind}");
        self.views.insert(format!("struct {view} {{ {ty} value; }};"));
        format!("DS_AT(struct {view}, {address}, {index}).value")
    }

    fn slice(&mut self, dst: Reg, span: Reg, range: Reg, stride: u32) {
        let [base, length, start, end] =
            [span, span.plus(1), range, range.plus(1)].map(|reg| self.read(reg));
        self.statement(format_args!("DS_CHECK_SLICE({start}, {end}, {length}, {});", self.site()));
        self.statement(format_args!("{{ int64_t start = {start}, end = {end};"));
        self.assign(dst, Class::Ptr, format!("ds_skip({base}, start * {stride})"));
        self.assign(dst.plus(1), Class::I32, "end - start".to_owned());
        self.statement("}");
    }

    /// Callers check, so that the base case of a recursion need not. A small function that calls no
    /// other cannot recurse, and looks for a stop in its loops.
    fn check_stack(&mut self, callee: FunctionId) {
        let bytes = self.module.function(callee).frame_bytes;
        let is_leaf = self.file.calls.callees[callee.index()].is_empty();
        if bytes > SMALL_FRAME || !(is_leaf || std::mem::take(&mut self.has_checked_stack)) {
            let has_large_frame = self.function.frame_bytes > SMALL_FRAME;
            let check = if has_large_frame { "DS_CHECK_STACK_BELOW" } else { "DS_CHECK_STACK" };
            self.statement(format!("{check}({bytes}, {});", self.pc.0));
            self.has_checked_stack = true;
        }
    }

    fn call(&mut self, callee: FunctionId, window: Reg) {
        let signature = &self.module.function(callee).signature;
        self.check_stack(callee);
        if self.file.may_collect[callee.index()] {
            self.prepare_for_collection(window);
        }
        let argument = |at| format!(", {}", self.read(window.plus(at)));
        let arguments: String = (0..signature.params.len()).map(argument).collect();
        let (ty, name) = (result_type(signature), function_name(self.module, callee));
        self.statement(format_args!("{{ {ty} result = {name}(vm{arguments});"));
        self.statement(format_args!("DS_CHECK_CALL(result.failed, {});", self.site()));
        for (at, (&class, field)) in signature.results.iter().zip(RESULT_FIELDS).enumerate() {
            self.assign(window.plus(at), class, format!("result.{field}"));
        }
        self.statement("}");
    }

    fn call_import(&mut self, import: ImportId, window: Reg) {
        let signature = self.module.imports[import.index()].signature();
        self.window = self.window.max(Some(signature.window_len()));
        if self.module.imports[import.index()].may_collect() {
            self.prepare_for_collection(window.plus(signature.params.len()));
        }
        let word = |at: usize, class: Class| format!("window[{at}].{}", word_member(class));
        for (at, &class) in signature.params.iter().enumerate() {
            self.statement(format_args!("{} = {};", word(at, class), self.read(window.plus(at))));
        }
        let link = link_name(self.module, Link::Import(import));
        self.statement(format_args!(
            "DS_CHECK_CALL(ds_call(vm, LINK_{link}, window), {});",
            self.site()
        ));
        for (at, &class) in signature.results.iter().enumerate() {
            self.assign(window.plus(at), class, word(at, class));
        }
    }
}

fn plus(address: String, offset: u32) -> String {
    if offset == 0 { address } else { format!("{address} + {offset}") }
}

/// C's own operator where that means the same, and otherwise a helper.
fn binary(op: BinaryOp, class: Class, lhs: &str, rhs: &str) -> String {
    let symbol = match (op, class.is_float()) {
        (BinaryOp::Add, true) => "+",
        (BinaryOp::Sub, true) => "-",
        (BinaryOp::Mul, true) => return format!("DS_ROUNDED({lhs} * {rhs})"),
        // A division by a power of two may become a product.
        (BinaryOp::Div, true) => return format!("DS_ROUNDED({lhs} / {rhs})"),
        _ => return format!("ds_{op}_{class}({lhs}, {rhs})"),
    };
    format!("{lhs} {symbol} {rhs}")
}
