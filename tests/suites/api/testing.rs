//! `test` blocks, as a host runs them: against its own bindings, and against its declarations alone.

use std::time::Duration;

use dsvm::{Engine, ErrorKind, Expose, Interface, State, TestFailure};
use dsvm_tests::tiers::Tier;

#[derive(Expose, Clone, Copy, PartialEq)]
#[repr(i32)]
enum Plan {
    Free,
    Paid,
}

/// A script cannot make one, as it cannot see all of it.
#[derive(Expose)]
struct Customer {
    age: i32,
    plan: Plan,
    name: String,
    #[dsvm(skip)]
    secret: u64,
}

#[dsvm::methods]
impl Customer {
    fn is_known(&self, days: i32) -> bool {
        self.secret > days as u64
    }
}

#[derive(Expose)]
struct Line {
    cents: i64,
    title: String,
}

#[derive(Expose)]
struct Order {
    lines: Vec<Line>,
    customer: Customer,
}

fn host() -> Engine {
    let mut engine = Engine::new();
    engine.expose::<Order>().unwrap();
    engine.register("risk", |address: &str| address.len() as f64 / 8.0).unwrap();
    engine.register("risk", |port: i32| f64::from(port)).unwrap();
    engine.register("tax", |line: &Line| line.cents / 10).unwrap();
    engine
}

fn without_host() -> Engine {
    Interface::parse(&host().declarations()).unwrap().stand_in()
}

/// The message of each test, which is empty if it passed.
fn messages(engine: &Engine, source: &str) -> Vec<String> {
    let message = |failure| match failure {
        TestFailure::Run(error) => error.message().to_owned(),
        other => other.to_string(),
    };
    engine
        .tests("a.ds", source)
        .unwrap()
        .iter()
        .map(|it| it.run().failure.map_or(String::new(), message))
        .collect()
}

#[test]
fn a_normal_compilation_has_nothing_of_the_tests() {
    let (rule, tests) = ("int f() { return 1; }", "test int calls; test \"t\" { print(nope); }");
    let listing =
        |source: &str| Engine::new().compile("a.ds", source).unwrap().dump(dsvm::Stage::Bytecode);
    assert_eq!(listing(&format!("{rule}\n{tests}")), listing(rule));
    assert!(
        Engine::new().tests("a.ds", tests).unwrap_err().to_string().contains("cannot find `nope`")
    );
    assert!(
        Engine::new()
            .compile("a.ds", "struct test { int n; }; test f(test t) { return t; } test x;")
            .is_ok()
    );
    let leaning = "test int helper() { return 1; } int f() { return helper(); } test \"t\" {}";
    assert!(
        Engine::new()
            .tests("a.ds", leaning)
            .unwrap_err()
            .to_string()
            .contains("cannot find `helper`")
    );
}

#[test]
fn a_failed_assert_shows_its_operands_in_every_tier() {
    let start = "enum class V { A, B }; struct P { int x; string s; }; int calls; int next() { return ++calls; }";
    let cases = [
        ("assert(next() + 1 == 3);", "next() + 1 == 3\n  `next() + 1` is 2"),
        (
            "assert(next() == 1 && next() > next());",
            "next() > next()\n  `next()` is 2\n  `next()` is 3",
        ),
        ("V v = V::A; assert(v == V::B);", "v == V::B\n  `v` is A"),
        ("Plan p = Free; assert(p == Paid);", "p == Paid\n  `p` is Free"),
        ("string s = \"a \"; assert(s == \"a\", \"trimmed\");", "trimmed\n  `s` is \"a \""),
        (
            "P p = {1, \"a\"}, q; assert(p == q);",
            "p == q\n  `p` is P{x: 1, s: \"a\"}\n  `q` is P{x: 0, s: \"\"}",
        ),
        (
            "List<int> all = {1}; int n = 2; assert(all.contains(n));",
            "all.contains(n)\n  `all` is [1]\n  `n` is 2",
        ),
        ("optional<int> o = 1; assert(o == nullopt);", "o == nullopt\n  `o` is 1"),
        ("int *p = &calls; assert(p == NULL);", "p == NULL\n  `p` is not null"),
        (
            "unsigned u = 2; char c = 'a'; assert((c > 0) == u);",
            "(c > 0) == u\n  `(c > 0)` is true\n  `u` is 2",
        ),
        ("double x = 0.1 + 0.2; assert(x <= 0.3);", "x <= 0.3\n  `x` is 0.30000000000000004"),
        ("assert(calls == 1 || calls == 2);", "calls == 1 || calls == 2"),
    ];
    let tests =
        cases.iter().enumerate().map(|(at, case)| format!("test \"{at}\" {{ {} }}\n", case.0));
    let source = format!("{start}\n{}", tests.collect::<String>());
    let expected = cases.map(|it| format!("assertion failed: {}", it.1));
    for tier in [Tier::Interpreter, Tier::Threaded, Tier::Compiled] {
        let (mut engine, (sender, events)) = (tier.engine(), std::sync::mpsc::channel());
        engine
            .expose::<Plan>()
            .unwrap()
            .on_tier_event(move |event| _ = sender.send(event.to_string()));
        assert_eq!(messages(&engine, &source), expected, "{tier:?}");
        let is_compiled = events.try_iter().any(|it| it.contains("compiled test"));
        assert_eq!(is_compiled, matches!(tier, Tier::Compiled));
    }
}

const RULE: &str = r#"
    long total(const Order &order) {
        long sum = 0;
        for (const Line &line : order.lines) sum += line.cents + tax(line);
        return sum;
    }
    bool allows(const Order *order, string_view address) {
        const Customer &customer = order->customer;
        return customer.is_known(30) || (customer.plan == Paid && risk(address) < 0.5);
    }
    test Order sample(Plan plan) { return {{{100, "tea"}, {50, "cup"}}, {.age = 30, .plan = plan, .name = "x"}}; }
"#;

#[test]
fn a_test_builds_the_hosts_structs_and_gives_its_functions_bodies() {
    let source = RULE.to_owned()
        + r#"
        test int asked;
        test bool Customer::is_known(const Customer &self, int days) { return self.age > 60 + days; }
        test double risk(string_view address) { asked++; return 0.25; }
        test "for all" { Order order = sample(Paid); assert(allows(&order, "long address") && asked == 1); }
        test "its own" {
            double risk(string address) { return 1; }
            long tax(const Line *line) { return len(line->title); }
            Order order = sample(Paid);
            assert(!allows(&order, "") && total(order) == 156 && asked == 0);
        }
        test "the host's" { assert(total(sample(Free)) == 165 && risk(2) == 2); }
    "#;
    assert_eq!(messages(&host(), &source), ["", "", ""]);
    let absent = "`tax` is the host's, and only the host can run it; a test can give it a body";
    assert_eq!(messages(&without_host(), &source), ["", "", absent]);
}

#[test]
fn the_host_is_never_passed_a_struct_that_it_cannot_take() {
    let source =
        RULE.to_owned() + r#"test "t" { Order order = sample(Paid); allows(&order, ""); }"#;
    assert!(messages(&host(), &source)[0].contains("takes only a struct that the host has made"));
}

#[test]
fn a_c_hosts_pointers_spans_and_text_are_a_tests_own_values() {
    let host = "c_host;
        struct User : size 16, align 8, partial { string_view name @ 0; const int id @ 8; };
        struct Request : size 32, align 8 { const User* user @ 0; span<const int> codes @ 8, length int @ 16; };
        const User* find_user(int);
        string_view User::title(const User*);";
    let source = r#"
        string describe(const Request *r) {
            const User *user = r->user ? r->user : find_user(r->codes[0]);
            return f"{user->title()} {user->name} {user->id} {len(r->codes)}";
        }
        test User guest = {"guest", 7};
        test const User *find_user(int id) { return &guest; }
        test string_view User::title(const User *self) { return "dr"; }
        test "t" {
            Request known = {new User{"a", 1}, {1, 2}}, unknown = {.codes = {7}};
            assert(describe(&known) == "dr a 1 2" && describe(&unknown) == "dr guest 7 1");
        }"#;
    assert_eq!(messages(&Interface::parse(host).unwrap().stand_in(), source), [""]);
}

#[test]
fn a_body_must_be_for_one_of_the_hosts_functions() {
    for (source, expected) in [
        ("test \"t\" { double rsik(int port) { return 0; } }", "did you mean `risk`?"),
        (
            "test double risk(long port) { return 0; }",
            "it is `double risk(string_view)` or `double risk(int)`",
        ),
        ("test int risk(int port) { return 0; }", "has other types"),
        (
            "test double risk(int a) { return 0; } test double risk(int b) { return 1; }",
            "given two bodies",
        ),
        ("test \"t\" {} test \"t\" {}", "defined twice"),
        ("test { }", "a test needs a name"),
    ] {
        let errors = host().tests("a.ds", source).unwrap_err().to_string();
        assert!(errors.contains(expected), "{source}: {errors}");
    }
}

#[test]
fn each_test_has_new_globals_its_own_limits_and_the_hosts_state() {
    let mut engine = Engine::new();
    engine.register("bump", |mut count: State<'_, i32>| *count += 1).unwrap();
    engine.set_timeout(Duration::from_millis(100)).set_memory_limit(1 << 20);
    let source = r#"int n;
        test "spins" { n = 1; for (;;) print(n); }
        test "grows" { List<int> all; for (;;) all.push(n); }
        test "passes" { bump(); print("said"); assert(n == 0); }"#;
    let (tests, mut count) = (engine.tests("a.ds", source).unwrap(), 0);
    let runs: Vec<_> = tests.iter().map(|it| it.run_with(&mut count)).collect();
    let kind = |failure: &TestFailure| {
        if let TestFailure::Run(error) = failure { Some(error.kind()) } else { None }
    };
    let kinds: Vec<_> = runs.iter().map(|it| it.failure.as_ref().and_then(kind)).collect();
    assert_eq!(kinds, [Some(ErrorKind::Timeout), Some(ErrorKind::OutOfMemory), None]);
    assert!(runs[0].output.len() < 70_000);
    assert_eq!((&*runs[2].output, tests[2].line(), count), ("said\n", 4, 1));
}
