//! Loops. One that might not end by itself gets a budget of iterations.

use super::expression::{cast, narrowed};
use super::place::{Array, ArrayKind, Counter};
use super::{Aim, Generator, LENGTH, LONGEST, Scalar};

/// The most iterations of a nested loop, or of one in a helper.
pub const FEW_TURNS: usize = 9;

/// The values between which a counter runs, up or down.
struct Range {
    low: String,
    high: String,
    /// About how many there are.
    count: usize,
    /// `high` may change while the loop runs, or have wrapped around.
    is_unruly: bool,
    /// `low` is certain not to be past `high`.
    is_ordered: bool,
    /// The array whose length is in `high`.
    over: Option<Array>,
}

impl Generator {
    /// Writes a loop around what `body` writes.
    pub fn counted_loop(&mut self, is_short: bool, body: impl FnOnce(&mut Self)) {
        let is_plain = self.one_in(4) == (self.aim == Aim::BoundsChecks);
        let (name, ty) = (self.new_name("i"), self.counter_type(is_plain));
        let mut range = self.range(ty, is_short);
        let mut skips_zero = matches!(&range.low[..], "1" | "2");
        let mut position = name.clone();
        if !is_plain && self.one_in(3) {
            range = self.near_an_edge(range, ty);
            skips_zero = false;
            position = narrowed(format!("{name} - {}", range.low), ty);
        }

        let step = if is_plain {
            "1"
        } else {
            self.pick(&["1", "1", "1", "1", "2", "3", "4", "k", "k + 1", "d"])
        };
        let is_up = !self.one_in(if is_plain { 6 } else { 3 });
        let test = match (is_up, is_plain) {
            (true, true) => "<",
            (true, false) => self.pick(&["<", "<", "<=", "!="]),
            (false, _) => self.pick(&[">=", ">=", ">", "!="]),
        };
        let (start, end) = match test {
            _ if is_up => (range.low.clone(), &range.high),
            ">=" => (narrowed(format!("{} - 1", range.high), ty), &range.low),
            _ => (range.high.clone(), &range.low),
        };
        let advance = match (step, is_up) {
            ("1", true) => format!("{name}++"),
            ("1", false) => format!("{name}--"),
            (_, true) => format!("{name} += {step}"),
            (_, false) => format!("{name} -= {step}"),
        };
        let mut condition = format!("{name} {test} {end}");

        let tests_last = !is_plain && self.one_in(8);
        let can_wrap = position != name || ty.bits() < 32 || (ty.is_unsigned() && !is_up);
        let is_finite = match test {
            _ if range.is_unruly || matches!(step, "k" | "d") => false,
            "!=" => step == "1" && range.is_ordered && !tests_last,
            "<" | ">" if step == "1" && !tests_last => true,
            _ => !can_wrap,
        };
        let mut budget = None;
        if !is_finite {
            let fuel = self.new_name("fuel");
            self.line(format!("int {fuel} = {};", range.count + FEW_TURNS));
            match self.random.bool() {
                true => condition += &format!(" && --{fuel} > 0"),
                false => budget = Some(format!("if (--{fuel} < 0) break;")),
            }
        }

        let mut first = format!("{} {name} = {start}", ty.name());
        if tests_last || self.one_in(4) {
            self.line(format!("{};", std::mem::take(&mut first)));
            self.scope.shown.push((name.clone(), ty));
        }
        match tests_last {
            true => self.line("do {"),
            false => self.line(format!("for ({first}; {condition}; {advance}) {{")),
        }
        budget.into_iter().for_each(|budget| self.line(budget));
        let counter = Counter {
            name: name.clone(),
            ty,
            position,
            below: range.count,
            skips_zero,
            over: range.over,
        };
        self.block(|this| {
            this.scope.counters.push(counter);
            body(this);
            if !is_finite && this.one_in(6) {
                let (condition, jolt) = (this.rare_condition(), this.pick(&["++", "--", " += n"]));
                this.line(format!("if ({condition}) {name}{jolt};"));
            }
        });
        match tests_last {
            true => self.line(format!("}} while ({advance}, {condition});")),
            false => self.line("}"),
        }
    }

    /// A loop that nothing but its `body` keeps from running in vectors.
    pub fn simplest_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let (name, start) = (self.new_name("i"), self.pick(&["0", "0", "1", "k"]));
        self.line(format!("for (int {name} = {start}; {name} < n; {name}++) {{"));
        self.block(|this| {
            this.scope.counters.push(Counter {
                position: name.clone(),
                name,
                ty: Scalar::INT,
                below: LONGEST,
                skips_zero: start == "1",
                over: None,
            });
            body(this);
        });
        self.line("}");
    }

    fn counter_type(&mut self, is_plain: bool) -> Scalar {
        let bits = self.weighted(&[
            (10, 32),
            (4, 64),
            (usize::from(!is_plain), 8),
            (usize::from(!is_plain), 16),
        ]);
        Scalar::Int { bits, is_unsigned: self.one_in(4) }
    }

    fn range(&mut self, ty: Scalar, is_short: bool) -> Range {
        let count = if is_short { FEW_TURNS } else { LONGEST };
        let array = self.array(false);
        let literal = self.random.usize(..=count).to_string();
        let (high, is_unruly) = match self.random.usize(..16) {
            0..=5 if is_short => (literal, false),
            _ if is_short => (self.pick(&["k", "(k + 5)", "(n & 7)", "(m + k)"]).to_owned(), false),
            0..=1 => (literal, false),
            2 => (self.pick(&[LENGTH - 1, LENGTH, LENGTH + 1]).to_string(), false),

            3..=6 => (format!("len({})", array.name), array.kind == ArrayKind::List),
            7 => (
                format!("(len({}) - 1)", array.name),
                ty.is_unsigned() || array.kind == ArrayKind::List,
            ),
            8 => (self.pick(&["(n - 1)", "(n - k)"]).to_owned(), ty.is_unsigned()),
            9 => ("h".to_owned(), true),
            10 => (self.pick(&["(n + k)", "(n / 2)"]).to_owned(), false),
            _ => ("n".to_owned(), false),
        };
        let outer =
            self.scope.counters.last().map(|outer| format!("((int){} & 7)", outer.position));
        let low = match (self.random.usize(..10), outer) {
            (0..=1, Some(outer)) => outer,
            _ => self.pick(&["0", "0", "0", "0", "0", "1", "1", "2", "k"]).to_owned(),
        };
        let over = high.contains("len").then_some(array);
        let is_ordered = low == "0" && !high.contains('-');
        let typed = |text: String| match text.len() == 1 && text.parse::<u8>().is_ok() {
            true => text,
            false => cast((text, Scalar::INT), ty),
        };
        let is_unruly = is_unruly || (ty.bits() == 8 && over.is_some());
        Range { low: typed(low), high: typed(high), count, is_unruly, is_ordered, over }
    }

    /// Moves `range` so that it starts at, ends at or crosses a value at which integers wrap.
    fn near_an_edge(&mut self, range: Range, ty: Scalar) -> Range {
        let own_edge = if ty.is_unsigned() { 0 } else { 1_u64 << (ty.bits() - 1) };
        let edge = self.weighted(&[(6, own_edge), (1, 1 << 31), (1, 1 << 32)]);
        let length = &range.high;
        let before = self.pick(&[
            "0".to_owned(),
            "k".to_owned(),
            "3".to_owned(),
            length.clone(),
            format!("{length} + 1"),
            format!("{length} + 1"),
            format!("{length} + k"),
        ]);
        let (name, low, high) = (ty.name(), self.new_name("low"), self.new_name("high"));
        self.line(format!("const {name} {low} = ({name})({edge:#x}ul - ({before}));"));
        self.line(format!("const {name} {high} = ({name})({low} + {length});"));
        // A negative length would wrap to a vast one.
        let is_unruly = range.is_unruly || length.contains('-');
        Range { low, high, is_unruly, is_ordered: true, ..range }
    }

    /// Writes a range `for` around what `body` writes.
    pub fn element_loop(&mut self, body: impl FnOnce(&mut Self)) {
        let (array, name, turn) = (self.array(true), self.new_name("e"), self.new_name("i"));
        let by_reference = self.pick(&["&", "&", ""]);
        self.line(format!("int {turn} = -1;"));
        self.line(format!("for (auto {by_reference}{name} : {}) {{", array.name));
        match array.kind {
            ArrayKind::List => self.line(format!("if (++{turn} > {LENGTH}) break;")),
            _ => self.line(format!("{turn}++;")),
        }
        self.block(|this| {
            this.scope.add_number(&name, array.element);
            this.scope.counters.push(Counter {
                position: turn.clone(),
                name: turn,
                ty: Scalar::INT,
                below: array.length,
                skips_zero: false,
                over: Some(array),
            });
            body(this);
        });
        self.line("}");
    }
}
