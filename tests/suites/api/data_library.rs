//! `Json`, `Regex` and `DateTime`: their features, their limits, and input of every kind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Instance, Interface, Program, RuntimeError};
use regex_automata::nfa::thompson::pikevm::PikeVM;

/// Measures what a thread takes from Rust's allocator, which an instance's heap does not use.
struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

thread_local! {
    /// The bytes in use, and the most that there have been.
    static BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

fn note(change: isize) {
    let (now, peak) = BYTES.get();
    BYTES.set((now + change, peak.max(now + change)));
}

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout.size() as isize);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(size as isize - layout.size() as isize);
        // SAFETY: as in `alloc`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note(-(layout.size() as isize));
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// What `work` gives, and the most MiB that it took outside any instance's heap.
fn measured<T>(work: impl FnOnce() -> T) -> (T, isize) {
    BYTES.set((0, 0));
    (work(), BYTES.get().1 >> 20)
}

/// A script whose `string f(string_view a, string_view b)` has `body`.
struct Script {
    program: Program,
    instance: Instance,
}

impl Script {
    fn new(body: &str) -> Script {
        Script::on(&Engine::new(), body)
    }

    fn on(engine: &Engine, body: &str) -> Script {
        let source = format!("string f(string_view a, string_view b) {{ {body} }}");
        let program = engine.compile("a.ds", &source).unwrap();
        Script { instance: Instance::new(&program).unwrap(), program }
    }

    fn call(&mut self, a: &str, b: &str) -> Result<String, RuntimeError> {
        let f = self.program.function::<(&str, &str), String>("f").unwrap();
        self.instance.call(&f, (a, b))
    }
}

const PARSE: &str = "return string(Json::parse(a));";
const MATCH: &str = "return string(Regex::compile(b).matches(a));";
const CAPTURE: &str = "return string(Regex::compile(b).captures(a).has_value());";

const USES: [(&str, &str); 3] = [
    ("json", "Json f() { Json j = Json::parse(\"1\"); return j; }"),
    ("regex", "bool f() { return Regex::compile(\"a\").matches(\"a\"); }"),
    ("time", "int f(DateTime t) { Duration d; return (t + d).year(); }"),
];

#[test]
fn a_missing_feature_is_one_error_that_names_it() {
    let declarations = Engine::new().declarations();
    for (feature, source) in USES {
        let without = declarations.replace(&format!("feature {feature};"), "");
        let host = Interface::parse(&without).unwrap();
        let error = host.compile("a.ds", source, None).err().unwrap().to_string();
        assert!(error.contains(&format!("needs the feature `{feature}`")), "{error}");
        assert_eq!(error.matches("error").count(), 1, "{error}");

        let whole = Interface::parse(&declarations).unwrap();
        let file = whole.compile("a.ds", source, None).unwrap().to_dsb();
        Engine::new().load(&file).unwrap();
        let refusal = host.stand_in().load(&file).err().unwrap().to_string();
        assert!(refusal.contains(&format!("`feature {feature};`")), "{refusal}");
    }
    assert!(Interface::parse("feature xml;").unwrap_err().to_string().contains("no feature `xml`"));
}

#[test]
fn other_things_of_the_same_names_need_no_feature() {
    let host = Interface::parse(
        "struct Json : size 4, align 4 {}; const int Weekday = 1; int Duration(Json *);",
    )
    .unwrap();
    let source = "
        struct DateTime { int day; };
        int f(Json *j, int Regex) { DateTime t = {Weekday}; return (Regex) * Duration(j) + t.day; }";
    host.compile("a.ds", source, None).unwrap();
}

#[test]
fn values_outlive_a_reload() {
    let (engine, source) = (Engine::new(), |literal| {
        format!(
            r#"Regex r; Json j; DateTime t;
            void set() {{ r = Regex::compile("{literal}+"); j = Json::parse("[{{\"a\": 1}}]"); t = t.in_zone("Asia/Tokyo"); }}
            string get() {{ return f"{{r.find_all("abba")[0].text}} {{j}} {{t}}"; }}"#
        )
    });
    let program = engine.compile("a.ds", &source("b")).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    instance.call(&program.function::<(), ()>("set").unwrap(), ()).unwrap();
    program.reload(&engine, "a.ds", &source("a")).unwrap();
    let got = instance.call(&program.function::<(), String>("get").unwrap(), ()).unwrap();
    assert_eq!(got, r#"bb [{"a":1}] 1970-01-01T09:00:00+09:00"#);
}

fn random_text(random: &mut fastrand::Rng, parts: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| parts[random.usize(..parts.len())]).collect()
}

#[test]
fn a_deadline_interrupts_one_long_operation() {
    const LONG: usize = 100 << 20;
    let mut random = fastrand::Rng::with_seed(1);
    let coin_flips: String = (0..4 << 20).map(|_| if random.bool() { 'a' } else { 'b' }).collect();
    let cases = [
        (PARSE, " ".repeat(LONG), ""),
        (PARSE, format!("[{}", "0,".repeat(LONG / 2)), ""),
        (PARSE, format!("\"{}", "\\n".repeat(LONG / 2)), ""),
        ("return string(Json::of(a));", "\u{1}".repeat(LONG / 4), ""),
        (MATCH, "a".repeat(LONG), "a*b"),
        // A new state of the DFA for each byte; no DFA; and a short search with many groups.
        (MATCH, coin_flips, "a[ab]{500}c"),
        (MATCH, "é".repeat(LONG / 2), r"\bx"),
        (CAPTURE, "a".repeat(200_000), &"(a*)".repeat(200)),
    ];
    for (body, a, b) in cases {
        let mut script = Script::new(body);
        // The least of several, as other tests share the processor.
        let delays = (0..3).map(|_| {
            let deadline = Instant::now() + Duration::from_millis(20);
            script.instance.set_deadline(Some(deadline));
            assert_eq!(script.call(&a, b).unwrap_err().kind(), ErrorKind::Timeout, "{body} {b}");
            deadline.elapsed()
        });
        let delay = delays.min().unwrap();
        assert!(delay < Duration::from_millis(50), "{body} {b}: {delay:?}");
    }
}

#[test]
fn no_pattern_takes_long_or_much_memory_to_compile() {
    let descending: String = ('\u{100}'..'\u{1000}').rev().step_by(2).collect();
    let patterns = [
        ("a".repeat(1 << 20), "longer than"),
        ("(".repeat(4000) + &")".repeat(4000), "nested"),
        (r"\w".repeat(4000), "too many Unicode classes"),
        (format!("(?i){}", r"[\s\S]".repeat(100)), "to ignore case"),
        (format!("(?i){}^a{}", "[b".repeat(99) + "[", "]".repeat(100)), "to ignore case"),
        (r"\w{1000}".to_owned(), "too large"),
        ("((a{1000}){1000}){1000}".to_owned(), "too large"),
        ("(a?)".repeat(2000), "too large"),
        (format!("(?i){}", r"\p{Any}".repeat(8)), ""),
        (format!("(?i){}", r"[\w]".repeat(64)), ""),
        (format!("[{}{descending}]", r"\pL\pN".repeat(128)), ""),
        (r"\w{100}".to_owned(), ""),
        ("(a?)".repeat(250), ""),
        ("(?:a?){20000}".to_owned(), ""),
        ("(".repeat(240) + &")".repeat(240), ""),
    ];
    for (pattern, problem) in patterns {
        let times = (0..3).map(|_| {
            let (mut script, start) = (Script::new(CAPTURE), Instant::now());
            let (outcome, megabytes) = measured(|| script.call("aaa", &pattern));
            let message = outcome.err().map(|it| it.message().to_owned()).unwrap_or_default();
            assert!(
                message.contains(problem) && message.is_empty() == problem.is_empty(),
                "{pattern:.40}: {message}"
            );
            assert!(megabytes <= 16, "{pattern:.40}: {megabytes} MiB");
            start.elapsed()
        });
        let time = times.min().unwrap();
        assert!(time < Duration::from_millis(500), "{pattern:.40}: {time:?}");
    }
}

#[test]
fn the_cache_of_patterns_is_bounded() {
    let mut script = Script::new(MATCH);
    let ((), megabytes) = measured(|| {
        for number in 0..200 {
            assert_eq!(script.call("a", &format!("a{{5000}}{number}")).unwrap(), "false");
        }
    });
    assert!(megabytes <= 12, "{megabytes} MiB");
}

#[test]
fn results_count_towards_the_memory_limit() {
    let mut engine = Engine::new();
    engine.set_memory_limit(4 << 20);
    let cases = [
        (PARSE, format!("[{}0]", "[],".repeat(4 << 20)), ""),
        (PARSE, format!("[{}0]", format!("\"{}\",", "a".repeat(1000)).repeat(20_000)), ""),
        ("return string(Json::of(a));", "\u{1}".repeat(1 << 20), ""),
        ("return string(len(Regex::compile(b).find_all(a)));", "a".repeat(1 << 20), "a"),
        ("return Regex::compile(b).replace(a, a);", "a".repeat(10_000), "a"),
    ];
    for (body, a, b) in cases {
        let mut script = Script::on(&engine, body);
        let (outcome, megabytes) = measured(|| script.call(&a, b));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::OutOfMemory, "{body}");
        assert!(megabytes <= 4, "{body}: {megabytes} MiB");
        script.call("1", b).unwrap();
    }

    let (mut script, huge) = (Script::on(&engine, PARSE), format!("\"{}\"", "a".repeat(64 << 20)));
    let (outcome, megabytes) = measured(|| script.call(&huge, ""));
    assert!(outcome.unwrap_err().message().contains("longer than 16 MiB"));
    assert!(megabytes <= 16, "{megabytes} MiB");
}

#[test]
fn reading_const_json_copies_nothing() {
    let source = r#"
        const Json BIG = Json::parse("{\"a\": [" + "[1],".repeat(20000) + "[2]]}");
        List<Json> kept;
        int f() {
            Json own = Json::parse("{\"a\": [[]]}");
            own["a"].get(0).push(1);
            kept.push(own.members()["a"].items()[0]);
            int sum = 0;
            for (int i = 0; i < 20000; i++) sum += BIG["a"][i].get(0).as_int() + len(BIG.members());
            return sum;
        }"#;
    let program = Engine::new().compile("a.ds", source).unwrap();
    let mut instance = Instance::new(&program).unwrap();
    // A copy for each read would take minutes.
    instance.set_deadline(Some(Instant::now() + Duration::from_secs(10)));
    assert_eq!(instance.call(&program.function::<(), i32>("f").unwrap(), ()).unwrap(), 40_000);
}

#[test]
fn deep_json_is_an_error_on_a_small_thread() {
    crate::on_small_thread(|| {
        let mut script = Script::new(PARSE);
        for open in ["[", "{\"a\":"] {
            let error = script.call(&open.repeat(1_000_000), "").unwrap_err();
            assert!(error.message().contains("127 levels"), "{error}");
        }
        let deepest = "[".repeat(127) + &"]".repeat(127);
        assert_eq!(script.call(&deepest, "").unwrap(), deepest);

        let built =
            "Json j; for (int i = 0; i < 200000; i++) j = Json::array().push(j); return string(j);";
        assert!(Script::new(built).call("", "").unwrap_err().message().contains("127 levels"));
    });
}

#[test]
fn searches_agree_with_the_crates_own() {
    let mut script = Script::new(
        r#"Regex regex = Regex::compile(b);
        string out = string(regex.matches(a));
        for (auto match : regex.find_all(a)) out += f" {match.start}..{match.end}";
        for (auto groups : regex.captures_all(a))
            for (int i = 0; i < len(groups); i++)
                if (auto group = groups.group(i)) out += f" {i}:{group->start}..{group->end}";
        return out;"#,
    );
    let parts =
        r"a b é . ( ) (a) (b*) (a|ab) (|a) | * + ? *? {2} ^ $ \b \B (?-u:\B) (?m) (?i) [^a] \s";
    let (parts, mut random) = (parts.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(2));
    for _ in 0..20_000 {
        let pattern = random_text(&mut random, &parts, 6);
        let text = random_text(&mut random, &["a", "a", "b", "A", "é", "€", " ", "\n"], 8);
        let expected = PikeVM::new(&pattern).ok().map(|oracle| {
            let all: Vec<_> = oracle.captures_iter(&mut oracle.create_cache(), &text).collect();
            let bounds = all.iter().map(|it| format!(" {:?}", it.get_match().unwrap().range()));
            let groups = all.iter().flat_map(|it| it.iter().enumerate());
            let groups = groups.filter_map(|(at, span)| Some(format!(" {at}:{:?}", span?.range())));
            (!all.is_empty()).to_string() + &bounds.chain(groups).collect::<String>()
        });
        assert_eq!(script.call(&text, &pattern).ok(), expected, "{pattern:?} in {text:?}");
    }
}

#[test]
fn any_text_gives_a_value_or_an_error_that_can_be_caught() {
    let json = r#"[ ] { } , : " "a" "a": \ \u d800 0 1 - . e 99999999999999999999 null true é"#;
    let dates = "2024-02-29 9999-12-31 -009999-01-01 T 23:59:60 00:00 .999999999 Z +25:59 -25:59 [UTC] \
        [Asia/Tokyo] [Etc/Unknown] 1 9223372036854775807 - P h d w y é";
    let formats = "% %Y %m %d %F %T %s %z %:z %Q %Z %f %.f %j %U %G %V %u %C %y %c %255 %-  %^ N a é UTC +25:59";
    let cases = [
        (json, "Json j = Json::parse(a); return string(Json::parse(string(j)) == j);"),
        (dates, "DateTime t = DateTime::parse(a); return string(DateTime::parse(string(t)) == t);"),
        (dates, "Duration d = Duration::parse(a); return string(Duration::parse(string(d)) == d);"),
        (dates, "string(DateTime::parse_as(a, b).start_of_day()); return \"true\";"),
        (dates, "DateTime::parse(a).add_months(1).format(b); return \"true\";"),
        (dates, "string(DateTime::parse(a, b).in_zone(b)); return \"true\";"),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let formats: Vec<_> = formats.split(' ').collect();
    for (parts, body) in cases {
        let mut script =
            Script::new(&format!("try {{ {body} }} catch (...) {{ return \"true\"; }}"));
        let parts: Vec<_> = parts.split(' ').collect();
        for _ in 0..30_000 {
            let (a, b) =
                (random_text(&mut random, &parts, 5), random_text(&mut random, &formats, 3));
            assert_eq!(script.call(&a, &b).unwrap(), "true", "{body} with {a:?} and {b:?}");
        }
    }
}
