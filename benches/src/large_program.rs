//! A program of many ordinary functions, written alike in several languages.
//!
//! Its `run(seed)` calls each function once, so that nearly all of its time is spent compiling. Every
//! value stays between 0 and 2³¹, where the languages' arithmetic agrees. `benches/peers` shares this file.

/// The text of each part of the program. `NAME` stands for a function's name, `FACTOR` and `LIMIT`
/// for constants that differ between functions, and `CALLS` for a run of `call`s.
pub struct Language {
    /// Twins have the same number of lines.
    pub functions: [&'static str; 3],
    pub call: &'static str,
    pub caller: &'static str,
}

pub const DSCRIPT: Language = Language {
    functions: [
        "int NAME(int x) {
    int count = x % 8;
    int total = 0;
    for (int i = 0; i < count; i++) {
        int term = i * FACTOR + x;
        if (term % 3 == 0) {
            total = total + term;
        }
    }
    return total % LIMIT;
}
",
        "int NAME(int x) {
    int price = x % LIMIT + FACTOR;
    if (price > 900) {
        price = price - 250;
    } else if (price % 2 == 0 && x > 40) {
        price = price * 3;
    } else {
        price = price + 17;
    }
    return price;
}
",
        "int NAME(int x) {
    int a = x % LIMIT;
    int b = FACTOR;
    while (b != 0) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a + x % 97;
}
",
    ],
    call: "    x = (x + NAME(x)) % 100003;\n",
    caller: "int NAME(int x) {\nCALLS    return x;\n}\n",
};

/// The functions are globals, since a chunk can have only 200 locals.
pub const LUA: Language = Language {
    functions: [
        "function NAME(x)
    local count = x % 8
    local total = 0
    for i = 0, count - 1 do
        local term = i * FACTOR + x
        if term % 3 == 0 then
            total = total + term
        end
    end
    return total % LIMIT
end
",
        "function NAME(x)
    local price = x % LIMIT + FACTOR
    if price > 900 then
        price = price - 250
    elseif price % 2 == 0 and x > 40 then
        price = price * 3
    else
        price = price + 17
    end
    return price
end
",
        "function NAME(x)
    local a = x % LIMIT
    local b = FACTOR
    while b ~= 0 do
        local rest = a % b
        a = b
        b = rest
    end
    return a + x % 97
end
",
    ],
    call: "    x = (x + NAME(x)) % 100003\n",
    caller: "function NAME(x)\nCALLS    return x\nend\n",
};

/// How many functions share a caller.
const GROUP: usize = 21;
/// Those of the functions, of their calls, of their caller, and of its call.
const LINES_OF_A_GROUP: usize = GROUP / 3 * (11 + 11 + 10) + GROUP + 3 + 1;

impl Language {
    /// The pieces of a program of at least `lines` lines, and hardly more.
    pub fn program(&self, lines: usize) -> impl Iterator<Item = String> {
        let groups = 0..lines.div_ceil(LINES_OF_A_GROUP);
        let run = self.caller("run", groups.clone().map(|group| format!("group{group}")));
        groups.map(|group| self.group(group)).chain([run])
    }

    fn group(&self, group: usize) -> String {
        let numbers = group * GROUP..(group + 1) * GROUP;
        let functions = numbers.clone().map(|number| {
            self.functions[number % self.functions.len()]
                .replace("NAME", &format!("rule{number}"))
                .replace("FACTOR", &(3 + number % 89).to_string())
                .replace("LIMIT", &(1000 + number).to_string())
        });
        let names = numbers.map(|number| format!("rule{number}"));
        functions.chain([self.caller(&format!("group{group}"), names)]).collect()
    }

    fn caller(&self, name: &str, callees: impl Iterator<Item = String>) -> String {
        let calls: String = callees.map(|callee| self.call.replace("NAME", &callee)).collect();
        self.caller.replace("NAME", name).replace("CALLS", &calls)
    }
}
