//! What a function needs from outside its own code.

use foldhash::HashSet;

use crate::bytecode::{FunctionId, ImportId, Instr, Instructions, Module, Pc, Region, decode};
use crate::scalar::MathFn;

/// One entry of the table that the runtime fills for generated C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// The function's own number, for stack traces.
    Function(FunctionId),
    /// The offset of the global at this position in [`Module::globals`].
    Global(usize),
    /// The address of a string literal.
    #[expect(missing_docs, reason = "the names say it all")]
    Text { offset: u32, length: u32 },
    /// How to call an import.
    Import(ImportId),
    /// The address of a maths function.
    Math(MathFn),
}

/// The links of function `id`, once each, in an order that depends only on its meaning.
pub fn links(module: &Module, id: FunctionId) -> Vec<Link> {
    let code = &module.function(id).code;
    let used = Instructions::new(code, Pc(0)).filter_map(|(pc, _)| link_at(module, code, pc));
    let mut seen = HashSet::default();
    let distinct = used.map(|(link, _)| link).filter(|&link| seen.insert(link));
    [Link::Function(id)].into_iter().chain(distinct).collect()
}

/// The link that the instruction at `pc` uses, and how many bytes into that it points.
pub fn link_at(module: &Module, code: &[u32], pc: Pc) -> Option<(Link, u32)> {
    let (instr, next) = decode(code, pc).ok()?;
    Some(match instr {
        Instr::Address { region: Region::Globals, offset, .. } => {
            let index = module.globals.partition_point(|global| global.offset <= offset) - 1;
            (Link::Global(index), offset - module.globals[index].offset)
        }
        Instr::Address { region: Region::Data, offset, .. } => {
            let Ok((Instr::Const { bits, .. }, _)) = decode(code, next) else {
                unreachable!("the emitter follows the address of a literal with its length")
            };
            (Link::Text { offset, length: bits as u32 }, 0)
        }
        Instr::CallHost { import, .. } => (Link::Import(import), 0),
        Instr::Math { function, .. } => (Link::Math(function), 0),
        _ => return None,
    })
}

pub fn text(module: &Module, offset: u32, length: u32) -> &[u8] {
    &module.data[offset as usize..][..length as usize]
}
