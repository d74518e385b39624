//! What surrounds a kernel: the globals, filling them, their checksum, and `main`.

use super::place::{Array, ArrayKind};
use super::signature::Function;
use super::{Aim, Generator, LENGTH, LONGEST, Scalar};

/// The length of the array of structs.
pub const RECORDS: usize = 16;

impl Generator {
    pub fn globals(&mut self) {
        let (element, other) = (self.element.name(), self.other.name());
        self.line("int n, k, m, d, never, h;");
        self.line(format!("{element} a[{LENGTH}], b[{LENGTH}], g;"));
        self.line(format!("{other} c[{LENGTH}];"));
        self.scope.add_number("g", self.element);
        self.scope.add_number("h", Scalar::INT);
        for (name, element) in [("a", self.element), ("b", self.element), ("c", self.other)] {
            self.scope.arrays.push(Array::new(name, element, LENGTH, ArrayKind::Fixed));
        }
        if self.has_list {
            self.line(format!("List<{element}> list;"));
            self.scope.arrays.push(Array::new("list", self.element, LENGTH, ArrayKind::List));
        }
        if self.has_records {
            let mut fields =
                [format!("{element} x;"), format!("{other} y;"), format!("{element} z[2];")];
            self.random.shuffle(&mut fields);
            self.line(format!("struct Record {{ {} }};", fields.join(" ")));
            self.line(format!("Record records[{RECORDS}];"));
        }
    }

    /// Writes `main`. A handler sees only an error's message, so it plays the last round that
    /// failed once more, with no handler, for the sake of its stack trace.
    pub fn rounds(&mut self, kernel: &Function) {
        self.fill();
        self.checksum();
        let rounds = if self.aims_at(&[Aim::Vectors, Aim::NarrowLanes, Aim::OrderedSums]) {
            LONGEST + 1
        } else {
            16
        };
        let arguments = self.arguments(kernel);
        self.line(format!("void play() {{ kernel({}); }}", arguments.join(", ")));
        self.line("int main() {");
        self.line("int failed = -1;");
        self.line(format!("for (int round = 0; round < {rounds}; round++) {{"));
        self.line("fill(round);");
        self.line("try { play(); } catch (string e) { print(\"caught\", e); failed = round; }");
        self.line("print(\"round\", round, checksum());");
        self.line("}");
        self.line("if (failed >= 0) { fill(failed); play(); }");
        self.line("}");
    }

    fn fill(&mut self) {
        // The count of lengths is prime, so any stride visits them all.
        let (first, stride) = (self.random.usize(..=LONGEST), self.random.usize(1..=LONGEST));
        let salt = self.random.i64(1..i64::MAX);
        let has_edges = self.one_in(if self.aim == Aim::ConditionalMoves { 1 } else { 3 });
        self.line("void fill(int round) {");
        self.line(format!("long s = (round + 1) * {salt};"));
        self.line(format!("for (int i = 0; i < {LENGTH}; i++) {{"));
        self.line("s = s * 6364136223846793005 + 1442695040888963407;");
        self.line(format!("a[i] = {};", datum(self.element, "s", has_edges)));
        self.line(format!("b[i] = {};", datum(self.element, "(s << 9)", has_edges)));
        self.line(format!("c[i] = {};", datum(self.other, "(s << 5)", has_edges)));
        if self.has_records {
            self.line(format!("records[i % {RECORDS}] = {{.x = a[i], .y = c[i], .z = {{b[i]}}}};"));
        }
        self.line("}");
        self.line(format!("h = n = ({first} + round * {stride}) % {};", LONGEST + 1));
        self.line("k = (int)(s >> 40) & 3, m = (int)(s >> 44) & 3, d = ((int)(s >> 48) & 7) - 1;");
        self.line("never = round >> 8, g = b[9];");
        if let (true, Scalar::Int { bits, .. }) = (has_edges, self.element) {
            let (name, sign) = (self.element.name(), 1_u64 << (bits - 1));
            self.line(format!("a[k] = ({name}){sign:#x}ul, b[m] = ({name}){:#x}ul;", sign - 1));
        }
        if self.has_list {
            let length = self.pick(&["n", "n + k", "len(b)", "len(b)"]);
            self.line(format!("list = b.slice(0, {length}).copy();"));
        }
        self.line("}");
    }

    fn checksum(&mut self) {
        if self.element.is_float() || self.other.is_float() {
            // Scripts cannot read a float's bits, but this depends on each of them.
            self.line("long digest(double x) {");
            self.line("int exponent = (int)log2(fabs(x));");
            self.line("return (long)ldexp(x, 55 - exponent) + exponent + signbit(x);");
            self.line("}");
        }
        let (element, other) = (self.element, self.other);
        let mix = |parts: &[(&str, Scalar)]| {
            let sum = parts.iter().fold("sum".to_owned(), |sum, (part, ty)| {
                format!("({sum} * 1000003 + {}({part}))", if ty.is_float() { "digest" } else { "" })
            });
            format!("sum = {sum};")
        };
        self.line("unsigned long checksum() {");
        self.line("unsigned long sum = h;");
        self.line(mix(&[("g", element)]));
        let row = mix(&[("a[i]", element), ("b[i]", element), ("c[i]", other)]);
        self.line(format!("for (int i = 0; i < {LENGTH}; i++) {row}"));
        if self.has_records {
            let fields =
                [("r.x", element), ("r.y", other), ("r.z[0]", element), ("r.z[1]", element)];
            self.line(format!("for (auto &r : records) {}", mix(&fields)));
        }
        if self.has_list {
            self.line(format!("for (auto x : list) {}", mix(&[("x", element)])));
        }
        self.line("return sum;");
        self.line("}");
    }
}

/// A value made from the random `long` called `bits`. With edges, integers are of every magnitude,
/// and floats are often equal, infinite, NaN or -0.0.
fn datum(ty: Scalar, bits: &str, has_edges: bool) -> String {
    let name = ty.name();
    match ty {
        Scalar::Bool => format!("{bits} < 0"),
        Scalar::Int { .. } if has_edges => format!("({name})({bits} >> ({bits} >> 30))"),
        Scalar::Int { bits: width, .. } => format!("({name})({bits} >> {})", 64 - width),
        _ if has_edges => format!("({name})({bits} >> 61) / (({bits} >> 40 & 7) - 3)"),
        _ => format!("({name})({bits} >> 52) / 7"),
    }
}
