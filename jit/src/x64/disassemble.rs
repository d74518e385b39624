//! Machine code as text.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use crate::MachineCode;

impl MachineCode {
    /// A listing in Intel syntax, with positions in hexadecimal.
    pub fn disassemble(&self) -> String {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);

        let mut text = String::new();
        let ends = self.data.iter().skip(1).map(|data| data.start).chain([self.bytes.len()]);
        for (start, end) in self.data.iter().map(|data| data.end).zip(ends) {
            for instruction in
                Decoder::with_ip(64, &self.bytes[start..end], start as u64, DecoderOptions::NONE)
            {
                write!(text, "  {:#6x}  ", instruction.ip()).expect("a string takes any text");
                formatter.format(&instruction, &mut text);
                text.push('\n');
            }
        }
        text
    }
}
