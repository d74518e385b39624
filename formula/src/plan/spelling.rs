//! One operation or constant in DScript.
//!
//! A user's script or host may hide `min` or `exp`, but not `__builtin_min`.

use std::fmt::Write;

use dsvm_compiler::scalar::{BinaryOp, Cond, MathFn, UnaryOp};

use super::PREFIX;
use crate::Type;
use crate::graph::{Graph, Kind, Native, NodeId, Op};

pub fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Double => "double",
        Kind::Long => "long",
        Kind::Flag => "int",
        Kind::Text => "string_view",
    }
}

pub fn constant(op: &Op, kind: Kind) -> Option<String> {
    Some(match (op, kind) {
        (Op::Literal(text), _) => quoted(text),
        (&Op::Constant(bits), Kind::Double) => match f64::from_bits(bits) {
            value if value.is_nan() => "(0.0 / 0.0)".to_owned(),
            value if value.is_infinite() => format!("({:?} / 0.0)", value.signum()),
            value if value.is_sign_negative() => format!("({value:?})"),
            value => format!("{value:?}"),
        },
        (&Op::Constant(bits), Kind::Long) if bits.cast_signed() < 0 => format!("(long){bits}UL"),
        (&Op::Constant(bits), Kind::Long) => format!("{bits}L"),
        (Op::Constant(bits), _) => bits.to_string(),
        _ => return None,
    })
}

/// Whatever could end the literal or its line is written as a number. A new literal follows each,
/// so that no digit is taken for a part of it.
fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\0'..='\x1f' | '\x7f' => {
                _ = write!(literal, "\\x{:02x}\" \"", character as u8)
            }
            plain => literal.push(plain),
        }
    }
    literal + "\""
}

/// The node `id`, given its operands. Each of those is a name, a call, or in brackets.
pub fn operation(graph: &Graph, id: NodeId, operands: &[String]) -> String {
    let node = &graph[id];
    match (&node.op, operands) {
        (Op::Spread, [value]) | (Op::Checked(_), [value, _]) => value.clone(),
        (Op::Arithmetic(op @ (BinaryOp::Min | BinaryOp::Max)), [lhs, rhs]) => {
            format!("__builtin_{op}({lhs}, {rhs})")
        }
        (Op::Arithmetic(op), [lhs, rhs]) => {
            format!("{lhs} {} {rhs}", ["+", "-", "*", "/"][*op as usize])
        }
        (Op::Unary(UnaryOp::NegF64), [value]) => format!("-{value}"),
        (Op::Unary(UnaryOp::AbsF64), [value]) => format!("__builtin_fabs({value})"),
        (Op::Unary(UnaryOp::SqrtF64), [value]) => format!("__builtin_sqrt({value})"),
        // Both halves are exact, so their sum is rounded once. Unlike the cast, it runs in vectors.
        (Op::Unary(UnaryOp::U64ToF64), [value]) if !node.has_calls => {
            let high = format!("(double)(long)((unsigned long){value} >> 32)");
            format!("{high} * 4294967296.0 + (double)({value} & 4294967295L)")
        }
        (Op::Unary(UnaryOp::U64ToF64), [value]) => format!("(double)(unsigned long){value}"),
        (Op::Unary(UnaryOp::F64ToI64), [value]) => format!("(long){value}"),
        (Op::Unary(_), [value]) => format!("(double){value}"),
        (Op::Math(MathFn::Ldexp), [x, power]) => format!("__builtin_ldexp({x}, (int){power})"),
        (Op::Math(function), _) => format!("__builtin_{function}({})", operands.join(", ")),
        (Op::Wrapping(op), [lhs, rhs]) => wrapping(*op, lhs, rhs),
        (Op::Compare(cond), [lhs, rhs]) if cond.is_unsigned_or_unordered() => {
            format!(
                "(unsigned long){lhs} {} (unsigned long){rhs}",
                comparison(cond.toggle_suffix())
            )
        }
        (Op::Compare(cond), [lhs, rhs]) => format!("{lhs} {} {rhs}", comparison(*cond)),
        (Op::And, [lhs, rhs]) => format!("{lhs} & {rhs}"),
        (Op::Or, [lhs, rhs]) => format!("{lhs} | {rhs}"),
        (Op::Not, [value]) => format!("!{value}"),
        (Op::Select, [condition, then, otherwise]) => format!("{condition} ? {then} : {otherwise}"),
        (&Op::Native(native), _) => native_call(graph, id, native, operands),
        (Op::Call(callee), _) => {
            let (name, signature) = &**callee;
            let params = signature.params.iter().zip(&signature.declared);
            let arguments = params.zip(operands).map(|((&ty, declared), value)| match ty {
                Type::Text => value.clone(),
                _ => format!("({declared}){value}"),
            });
            format!(
                "({}){name}({})",
                type_name(node.kind),
                arguments.collect::<Vec<_>>().join(", ")
            )
        }
        (op, _) => unreachable!("{op:?} is not written as an expression"),
    }
}

/// A call of one of the functions that [`register`](crate::run::register_natives) adds.
fn native_call(graph: &Graph, id: NodeId, native: Native, operands: &[String]) -> String {
    let (ty, mut arguments) = (
        type_name(graph[id].kind),
        Vec::from_iter(native.collections().map(|it| it.0.to_string())),
    );
    if !arguments.is_empty() {
        arguments.push("_i".to_owned());
    }
    arguments.extend_from_slice(operands);
    let suffix = match native {
        Native::Get(_) if graph[id].kind == Kind::Flag => "_long".to_owned(),
        Native::Get(_) => format!("_{ty}"),
        Native::Vectors(..) => {
            arguments.push(id.index().to_string());
            String::new()
        }
        _ => String::new(),
    };
    let cast = if graph[id].kind == Kind::Flag { "(int)" } else { "" };
    format!("{cast}{PREFIX}{}{suffix}({})", native.name(), arguments.join(", "))
}

fn wrapping(op: BinaryOp, lhs: &str, rhs: &str) -> String {
    let signed = |sign| format!("{lhs} {sign} {rhs}");
    let unsigned = |sign| format!("(long)((unsigned long){lhs} {sign} (unsigned long){rhs})");
    match op {
        BinaryOp::Add => signed("+"),
        BinaryOp::Sub => signed("-"),
        BinaryOp::Mul => signed("*"),
        BinaryOp::Rem => signed("%"),
        BinaryOp::And => signed("&"),
        BinaryOp::DivU => unsigned("/"),
        BinaryOp::RemU => unsigned("%"),
        BinaryOp::ShrU => unsigned(">>"),
        _ => unreachable!("formulas have no `{op}`"),
    }
}

fn comparison(cond: Cond) -> &'static str {
    ["==", "!=", "<", "<=", ">", ">="][cond as usize]
}

/// A function called `name` that says whether its argument is among the sorted `constants`.
pub fn search(name: &str, kind: Kind, constants: &[Op]) -> String {
    let (ty, element) =
        (type_name(kind), if kind == Kind::Text { "string" } else { type_name(kind) });
    let values: Vec<_> = constants.iter().filter_map(|it| constant(it, kind)).collect();
    format!(
        "const {element} {name}__values[] = {{{}}};
int {name}({ty} _wanted) {{
    int _low = 0, _high = {};
    while (_low < _high) {{
        int _middle = (_low + _high) / 2;
        if ({name}__values[_middle] < _wanted) _low = _middle + 1;
        else _high = _middle;
    }}
    return {name}__values[_low] == _wanted;
}}\n\n",
        values.join(", "),
        values.len() - 1
    )
}
