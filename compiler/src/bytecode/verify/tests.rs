use super::*;
use crate::bytecode::{AliasClass, Instr, MemKind, Operand, Reg, encode};
use crate::scalar::{BinaryOp, Class, Cond};

const RETURN: Instr = Instr::Return { src: Reg(0), count: 1 };

/// Verifies `int f(int r0)`, which also has the double variable r1 and the temporaries r2 and r3.
fn verdict(body: &[Instr]) -> String {
    let mut code = Vec::new();
    for instr in body {
        encode(instr, &mut code);
    }
    let int = || [Class::I32].into_iter();
    let function = Function {
        signature: Signature { params: int().collect(), results: int().collect() },
        variables: vec![Class::I32, Class::F64],
        register_count: 4,
        code,
        ..Function::default()
    };
    match verify(Module { functions: vec![function], ..Module::default() }) {
        Ok(_) => "accepted".to_owned(),
        Err(error) => error.problem,
    }
}

/// Two words long.
fn int(dst: u32) -> Instr {
    Instr::Const { dst: Reg(dst), class: Class::I32, bits: 7 }
}

/// Two words long.
fn branch(target: u32) -> Instr {
    let (lhs, rhs) = (Reg(0), Operand::Reg(Reg(0)));
    Instr::Branch { cond: Cond::Lt, class: Class::I32, lhs, rhs, target: Pc(target) }
}

fn give(src: u32) -> Instr {
    Instr::Return { src: Reg(src), count: 1 }
}

#[test]
fn sound_code_is_accepted() {
    assert_eq!(verdict(&[branch(4), int(0), branch(4), int(2), give(2)]), "accepted");
}

#[test]
fn control_flow_is_checked() {
    assert_eq!(verdict(&[]), "control runs off the end");
    assert_eq!(verdict(&[int(0)]), "control runs off the end");
    assert_eq!(verdict(&[branch(3), int(0), RETURN]), "a jump misses every instruction");
    assert_eq!(verdict(&[branch(99), RETURN]), "a jump misses every instruction");
    assert_eq!(verdict(&[RETURN, RETURN]), "nothing reaches this instruction");
    assert_eq!(verdict(&[int(0), int(0), branch(0), branch(2), RETURN]), "loops overlap");
    assert_eq!(
        verdict(&[branch(4), int(0), int(0), branch(2), RETURN]),
        "a jump enters a loop past its header"
    );
}

#[test]
fn registers_are_checked() {
    assert_eq!(verdict(&[int(4), RETURN]), "r4 is outside the frame");
    assert_eq!(verdict(&[int(1), RETURN]), "r1 is for f64, not i32");
    assert_eq!(verdict(&[give(1)]), "r1 may hold no value");
    assert_eq!(verdict(&[branch(4), int(2), give(2)]), "r2 may hold no value");
    assert_eq!(verdict(&[int(2), branch(2), give(2)]), "r2 may hold no value");
}

#[test]
fn addresses_cannot_be_forged() {
    let load = Instr::Load {
        kind: MemKind::I32,
        alias: AliasClass::Any,
        dst: Reg(0),
        base: Reg(0),
        offset: 0,
    };
    assert_eq!(verdict(&[load, RETURN]), "r0 holds i32, not ptr");
    let forged = Instr::Const { dst: Reg(2), class: Class::Ptr, bits: 4096 };
    assert_eq!(verdict(&[forged, RETURN]), "the only constant address is null");
    let (dst, lhs, rhs) = (Reg(2), Reg(2), Operand::Imm(8));
    let moved = Instr::Binary { op: BinaryOp::Add, class: Class::Ptr, dst, lhs, rhs };
    assert_eq!(verdict(&[moved, RETURN]), "the operation does not apply to its class");
}

#[test]
fn calls_are_checked() {
    let call =
        |function, window| Instr::Call { function: FunctionId(function), window: Reg(window) };
    assert_eq!(verdict(&[int(2), call(0, 2), give(2)]), "accepted");
    assert_eq!(verdict(&[int(2), call(1, 2), RETURN]), "the callee does not exist");
    assert_eq!(verdict(&[int(2), int(3), call(0, 2), give(3)]), "r3 may hold no value");
    assert_eq!(
        verdict(&[call(0, 0), RETURN]),
        "a call's window at r0 is not among the temporaries"
    );
}
