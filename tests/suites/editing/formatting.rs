//! The formatter: what it makes of each construct, and that it changes nothing but white space.

use dsvm::{Engine, Files, Stage};
use dsvm_analysis::{Analysis, Colour, Context};
use dsvm_compiler::source::SourceFile;
use dsvm_formula::{Formulas, Source};

use crate::{context, files_of_the_repository};

fn formatted(name: &str, text: &str) -> String {
    let result = Analysis::new(name, text, context(&[])).formatted().unwrap();
    assert_faithful(name, text, &result, &context(&[]));
    result
}

/// Its tokens, and then its comments.
fn pieces(name: &str, text: &str, context: &Context) -> Vec<String> {
    let file = SourceFile::alone(text);
    let tokens: Vec<_> = match name.ends_with(".dsf") {
        true => dsvm_formula::tooling::tokenize(&file).iter().map(|it| it.span).collect(),
        false => dsvm_compiler::tooling::tokens(text).iter().map(|it| it.span).collect(),
    };
    let colours = Analysis::new(name, text, context.clone()).lexical_colours();
    let comments = colours.into_iter().filter(|it| it.1 == Colour::Comment).map(|it| it.0);
    let all = tokens.into_iter().map(|span| file.range(span)).chain(comments);
    all.map(|range| text[range].to_owned()).filter(|it| !it.trim().is_empty()).collect()
}

pub fn assert_faithful(name: &str, text: &str, formatted: &str, context: &Context) {
    assert_eq!(pieces(name, formatted, context), pieces(name, text, context), "{name}");
    let again = Analysis::new(name, formatted, context.clone()).formatted().unwrap();
    assert!(again == formatted, "{name} changes again:\n{formatted}\n----\n{again}");
}

/// The listing, or else the messages. Neither has places.
fn compiled(name: &str, text: &str) -> String {
    let mut engine = Engine::new();
    engine.allow_output().set_jit(dsvm::JitMode::Off).set_resolver(Files::anywhere());
    let listing = match name.ends_with(".dsf") {
        true => Source::parse(&engine, name, text)
            .and_then(|it| Formulas::load(&it, &it.assumed_schema()))
            .map(|it| it.dump(Stage::Bytecode)),
        false => engine.compile(name, text).map(|it| it.dump(Stage::Bytecode)),
    };
    match listing {
        Ok(listing) => listing
            .lines()
            .filter(|it| !it.trim_start().starts_with(';'))
            .collect::<Vec<_>>()
            .join("\n"),
        Err(errors) => errors.iter().map(|it| it.message()).collect(),
    }
}

#[test]
fn a_script_gets_one_layout_however_it_is_spaced() {
    let expected = "\
import \"a.ds\" as a;

// About it.
template <typename T, int N = 3>
struct Box {
    T *first, values[N];   // Lined up.
    Map<int, List<T>> table;

    [[nodiscard]] const T &operator[](int at) const { return values[at >> 1]; }
};

enum class Kind : char { A, B = 2 };

int f(const Order &order, int *p, function<int(int)> g) {
    int n = -*p + (int)-1.5 - -1 * !g(1), m = n++ + ++n;
    n >>= n < m ? sizeof(int) : ::a::limit;
    for (const auto &[key, value] : table) print(f\"{key+1:>3}\", Money{.cents = 1});
    for (;;) {}
    if (n > 0 &&
        m > 0) {
        g = [&, n](int x) mutable -> int { return x; };
    } else if (n)
        while (m)
            m--;
    else {
        // Nothing.
    }
    do {
        call(1, /* two */ 2, [] {
            return 3;
        });
    } while (n);
    switch (n) {
        case 1: n++; break;
        default:
            return static_cast<int>(p->x);
    }
    List<int> all = {
        1, 2,
    };
}

test \"a name\" {
    bool Customer::is_known(const Customer *self, int days) { return true; }
    assert(true);
}
";
    let resolving = context(&[("a.ds", "")]);
    let of = |text: &str| Analysis::new("b.ds", text, resolving.clone()).formatted().unwrap();
    assert_eq!(of(expected), expected);
    let unindented: String =
        expected.lines().map(|line| format!("\t{}  \n", line.trim_start())).collect();
    let mut loose = unindented
        .replace("\n\t  \n", "\n\n\n\n")
        .replace(") {  \n", ")\n{\n")
        .replace("} else", "}\nelse");
    for (tight, spaced) in
        [("(", " ( "), (",", " , "), (" = ", "="), ("::", " :: "), (" && ", "&&"), ("->", " -> ")]
    {
        loose = loose.replace(tight, spaced);
    }
    assert_eq!(of(&loose), expected);
    assert_eq!(of(&expected.replace('\n', "\r\n")), expected.replace('\n', "\r\n"));
    assert_eq!(
        formatted("a.ds", "int f(){int a=1;if(a){return 1;}return 2;}int g;"),
        "int f() {\n    int a = 1;\n    if (a) { return 1; }\n    return 2;\n}\nint g;\n"
    );
    assert_eq!(formatted("a.ds", "\n\n"), "");
}

#[test]
fn formulas_get_one_layout_and_keep_a_name_with_a_hyphen() {
    let loose = "\n  # About it.\nparam w=-1 from -2 to 3\n\n\n\nf( x,y )=-x^2*!y   # Why.\ndrop if(a<0)\nscore=if(k in['a'],\nrank(x,by = s),{1:2}[k]>0?click-rate:-1\n)*\n          3";
    let expected = "# About it.\nparam w = -1 from -2 to 3\n\nf(x, y) = -x ^ 2 * !y   # Why.\ndrop if (a < 0)\nscore = if(k in ['a'],\n    rank(x, by=s), {1: 2}[k] > 0 ? click-rate : -1\n) *\n    3\n";
    assert_eq!(formatted("a.dsf", loose), expected);
}

#[test]
fn every_file_of_the_repository_keeps_its_tokens_and_its_bytecode() {
    let mut count = 0;
    for (name, text, context) in files_of_the_repository() {
        let analysis = Analysis::new(&name, &text, context.clone());
        let Ok(formatted) = analysis.formatted() else {
            assert!(text.contains("// error: "), "{name} does not parse");
            continue;
        };
        assert_faithful(&name, analysis.text(), &formatted, &context);
        assert!(compiled(&name, &formatted) == compiled(&name, &text), "{name}");
        assert!(!name.contains("/examples/") || formatted == text, "run `dsvm fmt` on {name}");
        count += 1;
    }
    assert!(count > 200);
}

fn format_generated(seeds: std::ops::Range<u64>) {
    let context = context(&[]);
    for seed in seeds {
        let (name, text) = (format!("{seed}.ds"), dsvm_tests::generator::generate(seed));
        let formatted = Analysis::new(&name, &text, context.clone()).formatted().unwrap();
        assert_faithful(&name, &text, &formatted, &context);
        let listing = compiled(&name, &text);
        assert!(listing.contains("main") && compiled(&name, &formatted) == listing, "{name}");
    }
}

#[test]
fn so_do_generated_programs() {
    format_generated(0..60);
}

#[test]
#[ignore = "it takes a minute"]
fn so_do_five_thousand() {
    std::thread::scope(|scope| {
        [0..2500, 2500..5000].map(|seeds| scope.spawn(|| format_generated(seeds))).map(drop)
    });
}
