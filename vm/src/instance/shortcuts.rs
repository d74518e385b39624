//! For each export, its machine code if it can be called with no more ado.

use crate::program::ExportKey;

pub struct Shortcuts<Code>(Vec<Shortcut<Code>>);

#[derive(Clone, Copy)]
struct Shortcut<Code> {
    /// The id of the program, or zero if there is no shortcut.
    program: u64,
    code: Code,
}

impl<Code> Default for Shortcuts<Code> {
    fn default() -> Self {
        Shortcuts(Vec::new())
    }
}

impl<Code: Copy> Shortcuts<Code> {
    #[inline(always)]
    pub fn get(&self, key: ExportKey) -> Option<Code> {
        self.0.get(key.index).filter(|it| it.program == key.program).map(|it| it.code)
    }

    pub fn set(&mut self, key: ExportKey, code: Option<Code>) {
        if let Some(code) = code {
            self.0.resize(self.0.len().max(key.index + 1), Shortcut { program: 0, code });
            self.0[key.index] = Shortcut { program: key.program, code };
        }
    }
}
