//! The text that a formatter writes.

const INDENT: &str = "    ";

/// How many lines end in `space`.
pub fn line_breaks(space: &str) -> usize {
    space.matches('\n').count().max(space.matches('\r').count())
}

pub struct Writer {
    text: String,
    /// As the file's first line has it.
    line_end: &'static str,
    line_start: usize,
}

impl Writer {
    pub fn new(original: &str) -> Writer {
        let has_crlf = original.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
        Writer {
            text: String::new(),
            line_end: if has_crlf { "\r\n" } else { "\n" },
            line_start: 0,
        }
    }

    pub fn line(&self) -> &str {
        &self.text[self.line_start..]
    }

    pub fn push(&mut self, text: &str) {
        self.text += text;
    }

    /// The author's own space before a comment, which may line it up with others.
    pub fn keep_space(&mut self, space: &str) {
        self.push(if space.is_empty() { " " } else { space });
    }

    /// The text starts with its first word.
    pub fn start_line(&mut self, indent: usize, after_blank_line: bool) {
        if !self.text.is_empty() {
            self.text += &self.line_end.repeat(1 + usize::from(after_blank_line));
            self.line_start = self.text.len();
            self.text += &INDENT.repeat(indent);
        }
    }

    pub fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end().len());
        self.start_line(0, false);
        self.text
    }
}
