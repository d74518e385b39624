//! Short functions whose checks often fail, to catch a pass that trusts an access before its check.
//!
//! Objects of several types lie side by side, indices stray just past them or wrap, and spans may be
//! empty. All that is read goes into a global at once, so it shows even if the next check fails.

use std::fmt::Write;

use fastrand::Rng;

use super::Steering;

const ROUNDS: usize = 24;
const DEEPEST: usize = 2;

const START: &str = r#"// Edges
struct Entry { string names[1]; int counts[4]; long wide[2]; };
long seen;
int shared[48];
Entry global_entry;

void probe(int v[], Entry *entry, List<int> list, int n, int x, int y, long z) {
    int a[4], b[4], rows[2][40], i, at, total;
    long wide[2];
    Ref<long> refs[2];
    string names[1];
    int c[4];
    span<int> s = rows[1];
    int below = -1, one = 1, two = 2, four = 4;
"#;

const END: &str = r#"    seen = seen * 31 + total + a[y & 3] + b[x & 3] + c[n & 3] + rows[1][n % 40] + wide[n & 1];
}

void play(int start, int end, int n, int x, int y, long z) {
    Entry entry = {{"name"}, {1, 2, 3, 4}};
    List<int> list = {3, 1, 0, 2, 1};
    span<int> v;
    if (start < 0) v = entry.counts;
    if (start > 0) v = shared.slice(start, end);
    try {
        probe(v, n % 2 ? &entry : &global_entry, list, n, x, y, z);
        print("end");
    } catch (string e) {
        print("caught", e);
    }
    for (int value : shared) seen = seen * 31 + value;
    for (int value : entry.counts) seen = seen * 31 + value;
    for (int value : list) seen = seen * 31 + value;
    print("round", seen);
}

int main() {
    for (auto &r : rounds) play((int)r[0], (int)r[1], (int)r[2], (int)r[3], (int)r[4], r[5]);
}
"#;

struct Generator {
    random: Rng,
    steering: Steering,
}

pub fn generate(seed: u64, steering: Steering) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), steering };
    let mut text = START.to_owned();
    for _ in 0..generator.random.usize(2..6) {
        writeln!(text, "    {}", generator.statement(0)).unwrap();
    }
    writeln!(text, "{END}\nlong rounds[][6] = {{").unwrap();
    for _ in 0..ROUNDS {
        writeln!(text, "    {{{}}},", generator.round()).unwrap();
    }
    text + "};\n"
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    /// One of the `usual` choices, or one time in five one of the `odd`.
    fn mostly(&mut self, usual: &[&'static str], odd: &[&'static str]) -> &'static str {
        let is_odd = self.random.usize(..5) == 0;
        self.pick(if is_odd { odd } else { usual })
    }

    fn round(&mut self) -> String {
        let view = self.mostly(&["1, 48", "2, 44"], &["0, 0", "0, 0", "-1, 0", "48, 48"]);
        let turns = self.pick(&["0", "1", "2", "3", "4", "10", "35"]);
        let [x, y] = [(); 2].map(|()| {
            self.mostly(&["0", "1", "1", "2"], &["-1", "4", "41", "65536", "INT_MIN", "INT_MAX"])
        });
        let wide = self.mostly(&["0", "1"], &["-1", "4294967296", "-6148914691236517205"]);
        [view, turns, x, y, wide].join(", ")
    }

    fn index(&mut self) -> &'static str {
        self.mostly(
            &["0", "0", "1", "one", "two", "x", "y", "i", "i", "at", "at", "i + 1", "i * y", "z"],
            &["below", "four", "x - 40", "x + 1", "i - 1", "i & x", "z * 3", "x * 3L + 1", "n"],
        )
    }

    fn short_index(&mut self) -> &'static str {
        self.mostly(&["0", "0", "x", "y & 1", "z"], &["one", "two", "below", "i"])
    }

    fn array(&mut self) -> String {
        let whole = self.pick(&[
            "v",
            "v",
            "v",
            "s",
            "s",
            "a",
            "b",
            "c",
            "rows[0]",
            "rows[1]",
            "rows[i & 1]",
            "list",
            "shared",
            "entry->counts",
        ]);
        if self.random.usize(..4) > 0 {
            return whole.to_owned();
        }
        let start = self.mostly(&["0"], &["1", "i", "x"]);
        let end = self.pick(&["i", "i + 1", "at + 1", "x", "y", "n", "four"]);
        format!("{whole}.slice({start}, {end})")
    }

    fn element(&mut self) -> String {
        format!("{}[{}]", self.array(), self.index())
    }

    fn value(&mut self) -> String {
        let (owner, index) = (self.pick(&["", "entry->"]), self.short_index());
        match self.random.usize(..14) {
            0 => format!("(int){owner}wide[{index}]"),
            1 => format!("(refs[{index}] != null)"),
            2 => format!("{owner}names.slice(0, n & 1)[{index}][x]"),
            3 => format!("n / {}", self.pick(&["x", "len(v)", "(at + 1)", "i"])),
            _ => self.element(),
        }
    }

    fn condition(&mut self) -> String {
        match self.random.usize(..4) {
            0 => format!("{} < len({})", self.index(), self.pick(&["v", "s", "list"])),
            1 => format!("{} != 0", self.index()),
            _ => self.pick(&["n > 99", "n > 99", "n > 3", "x >= 0", "total > 5"]).to_owned(),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let statements = (0..self.random.usize(1..4)).map(|_| self.statement(depth + 1));
        statements.collect::<Vec<_>>().join(" ")
    }

    /// Accesses of which one decides the check of another, or may be the same place as another.
    fn related_accesses(&mut self) -> String {
        let (array, first, second) = (self.array(), self.index(), self.index());
        let invariant = self.pick(&["0", "1", "x", "y"]);
        let in_a_loop = |body: String| format!("for (int i = 0; i < n; i++) {{ {body} }}");
        match self.random.usize(..6) {
            0 => in_a_loop(format!("total += {array}[total & 3]; total += {array}[0];")),
            1 => in_a_loop(format!(
                "if (total != 3 && {invariant} >= 0 && {invariant} < len({array})) total += {array}[{invariant}];"
            )),
            2 => in_a_loop(format!(
                "if (total != 3) {{ total += {array}[{invariant}]; total += {array}.slice(0, i)[{invariant}]; }}"
            )),
            3 => format!(
                "if (total > 5) total += {array}[{first}]; else total -= {array}[{first}]; {}",
                in_a_loop(format!("if (i & 1) {array}[{first}] = i; seen += {array}[{first}];"))
            ),
            4 => {
                let wrapping = self.pick(&["z * 3", "z * 3 + 1", "x * 3L + 1", "z * 3 + 2"]);
                format!(
                    "{array}[{wrapping}] = 1; {array}[({first}) * 3L] = 2; seen += {array}[{wrapping}];"
                )
            }
            _ => format!("{array}[{first}] = 1; seen += {array}[{second}]; {array}[{first}] = 2;"),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        self.steering.start_statement(&mut self.random);
        if self.random.usize(..4) == 0 {
            return self.related_accesses();
        }
        let forms = [22, 18, 15][depth.min(DEEPEST)];
        match self.random.usize(..forms) {
            0..=2 => format!("total += {};", self.value()),
            3..=4 => format!("seen += {};", self.value()),
            5..=7 => format!("{} = {};", self.element(), self.random.u8(1..4)),
            8..=9 => format!("{} = ({} + 1) & 63;", self.element(), self.value()),
            10 => format!("{}wide[{}] = 5;", self.pick(&["", "entry->"]), self.short_index()),
            11 => format!("s = {};", self.array()),
            12..=13 => "at = total & 3;".to_owned(),
            14 => {
                self.pick(&["v = v.slice(0, len(v) - 1);", "list.push(i);", "list.pop();"]).into()
            }
            15..=16 => format!("if ({}) {{ {} }}", self.condition(), self.block(depth)),
            17 => format!("try {{ {} }} catch (string e) {{ seen++; }}", self.block(depth)),
            18 => format!("i = 0; do {{ {} i++; }} while (i < n);", self.block(depth)),
            _ => {
                let head = self.pick(&[
                    "i = 0; i < n; i++",
                    "i = 0; i < len(v); i++",
                    "i = x; i < x + n; i++",
                    "i = n; i > 0; i--",
                    "i = 0; i < 36; i++",
                ]);
                format!("for (int {head}) {{ {} }}", self.block(depth))
            }
        }
    }
}
