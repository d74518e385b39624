//! What the command offers to scripts: standard input, arguments, a clock and `exit`.

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Stdin, Stdout, Write};
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use dsvm::{BindingError, Engine, Halt};

const BUFFER_BYTES: usize = 64 << 10;

/// Why a script stopped when it called `exit`.
#[derive(Debug, thiserror::Error)]
#[error("the script called exit({0})")]
pub struct Exit(pub i32);

/// Standard output, buffered unless it is a terminal. Clones share the buffer.
#[derive(Clone)]
pub struct Output(Arc<Mutex<BufWriter<Stdout>>>);

impl Output {
    pub fn new() -> Output {
        let capacity = if io::stdout().is_terminal() { 0 } else { BUFFER_BYTES };
        Output(Arc::new(Mutex::new(BufWriter::with_capacity(capacity, io::stdout()))))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.0).flush()
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Standard input that shows what the script has printed, such as a prompt, before it waits.
struct Prompted(Stdin, Output);

impl Read for Prompted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A failure to write is reported by the next write, or at the end.
        let _ = self.1.flush();
        DEADLINE.get().map_or(Ok(()), |&deadline| wait_for_input(deadline))?;
        self.0.read(buffer)
    }
}

/// When the run must end, if it has a timeout. Nothing else can stop a wait for input.
pub static DEADLINE: OnceLock<Instant> = OnceLock::new();

#[cfg(unix)]
fn wait_for_input(deadline: Instant) -> io::Result<()> {
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    let milliseconds = deadline.saturating_duration_since(Instant::now()).as_millis() + 1;
    // SAFETY: it is given one valid entry.
    match unsafe { libc::poll(&mut input, 1, milliseconds.try_into().unwrap_or(-1)) } {
        0 => Err(io::Error::other("the script ran out of time")),
        _ => Ok(()),
    }
}

#[cfg(not(unix))]
fn wait_for_input(_: Instant) -> io::Result<()> {
    Ok(())
}

/// Standard input, a line at a time.
struct Input {
    reader: BufReader<Prompted>,
    line: String,
    /// How much of `line` has been handed out.
    taken: usize,
    lines_read: usize,
    /// No more than this is held at once, as it is outside the script's memory limit.
    most_bytes: u64,
}

impl Input {
    /// What is left of the current line, or else the next line. Empty at the end of the input.
    fn rest(&mut self) -> io::Result<&str> {
        if self.taken == self.line.len() {
            self.line.clear();
            self.lines_read += 1;
            let read = (&mut self.reader).take(self.most_bytes).read_line(&mut self.line);
            self.taken = if self.lines_read == 1 && self.line.starts_with('\u{feff}') {
                '\u{feff}'.len_utf8()
            } else {
                0
            };
            self.check_size(read.map_err(|error| self.error(error))?)?;
        }
        Ok(&self.line[self.taken..])
    }

    fn error(&self, cause: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("line {} of standard input: {cause}", self.lines_read))
    }

    fn check_size(&self, bytes: usize) -> io::Result<()> {
        if bytes as u64 >= self.most_bytes {
            Err(self.error("it does not fit the memory limit"))
        } else {
            Ok(())
        }
    }

    fn has_line(&mut self) -> io::Result<bool> {
        Ok(!self.rest()?.is_empty())
    }

    fn read_line(&mut self) -> io::Result<String> {
        let line = self.rest()?.lines().next().map(str::to_owned).ok_or_else(ended)?;
        self.taken = self.line.len();
        Ok(line)
    }

    fn read_all(&mut self) -> io::Result<String> {
        let mut all = String::new();
        while self.has_line()? {
            all += self.rest()?;
            self.taken = self.line.len();
            self.check_size(all.len())?;
        }
        Ok(all)
    }

    fn has_word(&mut self) -> io::Result<bool> {
        while self.has_line()? {
            self.taken = self.line.len() - self.line[self.taken..].trim_start().len();
            if self.taken < self.line.len() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The last word of a line takes the line's end with it, so `read_line` can follow.
    fn read_word(&mut self) -> io::Result<String> {
        self.has_word()?;
        let rest = &self.line[self.taken..];
        let word = rest.split_whitespace().next().ok_or_else(ended)?;
        self.taken +=
            if rest[word.len()..].trim_start().is_empty() { rest.len() } else { word.len() };
        Ok(word.to_owned())
    }

    fn read_number<T: FromStr>(&mut self, what: &str) -> io::Result<T> {
        let word = self.read_word()?;
        word.parse().map_err(|_| {
            self.error(format_args!("{:?} is not {what}", &word[..word.floor_char_boundary(60)]))
        })
    }
}

fn ended() -> io::Error {
    io::Error::other("standard input has ended")
}

pub const DESCRIPTIONS: [(&str, &str); 11] = [
    ("has_line", "Whether standard input has more."),
    ("read_line", "The rest of the line of standard input, without its ending."),
    ("read_all", "All that is left of standard input."),
    ("has_word", "Whether standard input has another word."),
    ("read_word", "The next word of standard input."),
    ("read_int", "The next word of standard input, as a number."),
    ("read_long", "The next word of standard input, as a number."),
    ("read_double", "The next word of standard input, as a number."),
    ("args", "The arguments after `--`."),
    ("clock", "The seconds since the start."),
    ("exit", "Ends the run with this status."),
];

/// Registers all of it with `engine`.
pub fn register(
    engine: &mut Engine,
    output: Output,
    arguments: Vec<String>,
    memory_limit: usize,
) -> Result<(), BindingError> {
    let reader = BufReader::with_capacity(BUFFER_BYTES, Prompted(io::stdin(), output));
    let most_bytes = memory_limit as u64 / 2;
    let input = Arc::new(Mutex::new(Input {
        reader,
        line: String::new(),
        taken: 0,
        lines_read: 0,
        most_bytes,
    }));
    macro_rules! reading {
        ($($call:tt)*) => {{
            let input = Arc::clone(&input);
            move || lock(&input).$($call)*
        }};
    }
    let start = Instant::now();
    engine
        .register("has_line", reading!(has_line()))?
        .register("read_line", reading!(read_line()))?
        .register("read_all", reading!(read_all()))?
        .register("has_word", reading!(has_word()))?
        .register("read_word", reading!(read_word()))?
        .register("read_int", reading!(read_number::<i32>("an `int`")))?
        .register("read_long", reading!(read_number::<i64>("a `long`")))?
        .register("read_double", reading!(read_number::<f64>("a number")))?
        .register("args", move || arguments.clone())?
        .register("clock", move || start.elapsed().as_secs_f64())?
        .register("exit", |status: i32| Err::<(), _>(Halt::new(Exit(status))))?;
    Ok(())
}
