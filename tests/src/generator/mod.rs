//! Makes well-typed programs that end, from a seed.
//!
//! This module makes the large programs, and `kernels`, `edges` and `objects` the small ones.
//!
//! Every function shows all of its variables before it returns, so a wrong value anywhere is
//! likely to reach the output, and many values are live at once.

mod edges;
mod expression;
mod kernels;
mod objects;
mod owned;
mod place;
mod statement;
mod types;

use std::fmt::Write;

use fastrand::Rng;

pub use self::objects::CPP_PRELUDE;
use self::objects::Language;
use self::types::{Scalar, Type};

/// Which programs a seed may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    /// Only those whose result C defines.
    C,
    /// Any: with traps, out-of-range conversions, effects inside expressions and owned values.
    DScript,
    /// Small ones that aim at the JIT's optimisations.
    Kernel,
    /// Short ones whose checks often fail.
    Edge,
    /// Those with methods, templates, lambdas and the like, which C++ has too.
    Cpp,
}

impl Dialect {
    /// Seeds take turns. The large programs cost ten times as much, so they get fewer.
    pub fn of(seed: u64) -> Dialect {
        match seed % 20 {
            0 => Dialect::C,
            1 => Dialect::DScript,
            2..=5 => Dialect::Edge,
            18 | 19 => Dialect::Cpp,
            _ => Dialect::Kernel,
        }
    }
}

/// About how many statements one call of a function may run.
const WORK_LIMIT: u64 = 4000;

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    /// Loop counters are not, nor is anything outside a pure function.
    is_writable: bool,
    /// For a loop counter, a bound that it stays below.
    below: Option<usize>,
}

#[derive(Clone)]
struct Function {
    name: String,
    params: Vec<Type>,
    result: Type,
    /// It changes nothing outside itself, so C allows a call of it anywhere in an expression.
    is_pure: bool,
    /// Its first parameter counts down to the end of its recursion.
    is_recursive: bool,
    work: u64,
}

struct Generator {
    random: Rng,
    steering: Steering,
    dialect: Dialect,
    /// Starts every global name, so that many programs fit into one C file.
    prefix: String,
    text: String,
    names_made: usize,
    structs: Vec<Vec<Type>>,
    functions: Vec<Function>,
    variables: Vec<Variable>,
    current: Function,
    /// How often the statement being made runs in one call.
    repeats: u64,
    loop_depth: usize,
    /// One in this many checked operations is left free to trap.
    trap_rarity: usize,
}

/// The program of `seed`.
pub fn generate(seed: u64) -> String {
    generate_steered(seed, &[])
}

/// The same for g++, if the seed's dialect is [`Dialect::Cpp`]. It needs [`CPP_PRELUDE`].
pub fn generate_for_cpp(seed: u64) -> String {
    objects::generate(seed, Steering(Vec::new().into_iter()), Language::Cpp)
}

/// The seeds of a program's statements, in order, for as long as they last.
struct Steering(std::vec::IntoIter<u8>);

impl Steering {
    fn start_statement(&mut self, random: &mut Rng) {
        if let Some((low, high)) = self.0.next().zip(self.0.next()) {
            random.seed(u16::from_le_bytes([low, high]).into());
        }
    }
}

/// The same, with two bytes of `steering` for each statement. A fuzzer can then change one statement
/// and keep the others.
pub fn generate_steered(seed: u64, steering: &[u8]) -> String {
    let steering = Steering(Vec::from(steering).into_iter());
    match Dialect::of(seed) {
        Dialect::Kernel => return kernels::generate(seed, steering),
        Dialect::Edge => return edges::generate(seed, steering),
        Dialect::Cpp => return objects::generate(seed, steering, Language::DScript),
        Dialect::C | Dialect::DScript => {}
    }
    let mut random = Rng::with_seed(seed);
    let main = Function {
        name: "main".to_owned(),
        params: Vec::new(),
        result: Type::Scalar(Scalar::INT),
        is_pure: false,
        is_recursive: false,
        work: 0,
    };
    let mut generator = Generator {
        trap_rarity: [40, 400, 100_000][random.usize(..3)],
        random,
        steering,
        dialect: Dialect::of(seed),
        prefix: format!("p{seed}_"),
        text: String::new(),
        names_made: 0,
        structs: Vec::new(),
        functions: Vec::new(),
        variables: Vec::new(),
        current: main.clone(),
        repeats: 1,
        loop_depth: 0,
    };
    generator.program(main);
    generator.text
}

impl Generator {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn is_c(&self) -> bool {
        self.dialect == Dialect::C
    }

    fn may_trap(&mut self) -> bool {
        !self.is_c() && self.one_in(self.trap_rarity)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    fn add_variable(&mut self, name: String, ty: Type, is_writable: bool) {
        self.variables.push(Variable { name, ty, is_writable, below: None });
    }

    fn program(&mut self, main: Function) {
        let p = self.prefix.clone();
        self.line(format!("unsigned long {p}hash;"));
        self.line(format!(
            "void {p}mix(unsigned long x) {{ {p}hash = {p}hash * 1099511628211ul + x; }}"
        ));
        self.line(format!("void {p}show(double x) {{ if (x != x) printf(\"nan\\n\"); else printf(\"%a\\n\", x); }}"));
        self.line(format!("double {p}within(double x, double low, double high) {{ return x >= low && x <= high ? x : 1.5; }}"));
        if !self.is_c() {
            self.line(format!(
                "string {p}tail(string s) {{ return s.slice(max(0, len(s) - 90)); }}"
            ));
        }
        self.line(format!("int {p}first = 1;"));
        self.add_variable(format!("{p}first"), Type::Scalar(Scalar::INT), true);
        for _ in 0..self.random.usize(1..4) {
            self.define_struct();
        }
        for _ in 0..self.random.usize(3..9) {
            let (name, ty) = (self.new_name(&format!("{p}g")), self.stored_type(2));
            let (declaration, value) = (self.declaration(&ty, &name), self.initializer(&ty, true));
            self.line(format!("{declaration} = {value};"));
            self.add_variable(name, ty, true);
        }
        for _ in 0..self.random.usize(1..6) {
            let function = self.signature();
            self.function(function);
        }
        self.function(main);
    }

    fn signature(&mut self) -> Function {
        let count = if self.one_in(4) { self.random.usize(8..22) } else { self.random.usize(..5) };
        let mut params: Vec<_> = (0..count).map(|_| self.parameter_type()).collect();
        let is_recursive = self.one_in(5);
        if is_recursive {
            params.insert(0, Type::Scalar(Scalar::INT));
        }
        let result = if self.one_in(5) { self.struct_type() } else { Type::Scalar(self.scalar()) };
        let name = self.new_name(&format!("{}f", self.prefix));
        Function { name, params, result, is_pure: self.one_in(3), is_recursive, work: 0 }
    }

    fn function(&mut self, function: Function) {
        self.current = function.clone();
        let globals = self.variables.clone();
        self.variables.iter_mut().for_each(|global| global.is_writable = !function.is_pure);
        let mut params = Vec::new();
        for (position, ty) in function.params.iter().enumerate() {
            let name = self.new_name("a");
            params.push(self.declaration(ty, &name));
            let is_outside = matches!(ty, Type::Pointer(_) | Type::Span(..));
            let is_fixed =
                (function.is_pure && is_outside) || (function.is_recursive && position == 0);
            self.add_variable(name, ty.clone(), !is_fixed);
        }
        self.line(format!(
            "{}({}) {{",
            self.declaration(&function.result, &function.name),
            params.join(", ")
        ));

        let locals =
            if self.one_in(4) { self.random.usize(16..40) } else { self.random.usize(2..8) };
        (0..locals).for_each(|_| self.local());
        self.repeats = if function.is_recursive { statement::RECURSION_DEPTH } else { 1 };
        self.statements(3);
        if function.is_recursive {
            self.recursion(&self.variables[globals.len()].name.clone());
        }
        if function.name == "main" {
            self.call_everything();
        }
        self.statements(2);
        self.reveal(if function.name == "main" { 0 } else { globals.len() });
        self.return_statement();
        self.line("}");
        self.variables = globals;
        self.functions.push(self.current.clone());
    }
}
