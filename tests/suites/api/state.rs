//! What becomes of globals in a reload.

use dsvm::{Engine, GlobalChange, Instance, Program, ReloadError};
use dsvm_tests::tiers::{CompileFor, Tier};

fn version(declarations: &str, body: &str) -> String {
    format!("{declarations}\nstring f() {{ {body} }}")
}

fn call(program: &Program, instance: &mut Instance) -> String {
    instance.call(&program.function::<(), String>("f").unwrap(), ()).unwrap()
}

/// Runs `old`, reloads to `new`, and checks what that gives.
fn assert_after_reload(tiers: &[Tier], old: &str, new: &str, expected: &str) {
    for &tier in tiers {
        let mut engine = tier.engine();
        engine.stress_the_collector().link_for(tier, "test.ds", new).unwrap();
        let program =
            engine.compile_for(tier, "test.ds", old).unwrap_or_else(|errors| panic!("{errors}"));
        let mut instance = Instance::new(&program).unwrap();
        call(&program, &mut instance);
        program.reload(&engine, "test.ds", new).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(call(&program, &mut instance), expected, "{new} in {tier:?}");
        tier.assert_ran(&instance);
    }
}

#[test]
fn state_is_kept_by_the_names_of_fields_and_variants() {
    let old = version(
        "enum State { IDLE, DEAD, STATES };
        enum Flag { WET = 1, HOT = 2 };
        struct Unit { int hp; State state; string name; Ref<Unit> target; };
        struct Cell { short x, y; };
        List<Unit> units, same;
        Map<Cell, Ref<Unit>> at;
        Map<State, int> counts;
        int hits = 5, deaths[STATES], recent[2];
        float share;
        State mood = IDLE;
        Flag flags;
        Cell corner = {1, 2};",
        r#"Ref<Unit> boss = new Unit{90, DEAD, "boss"};
        boss->target = boss;
        units.push({-3, DEAD, "ann" + string(1), boss});
        same = units;
        at[{1, 2}] = boss; at[{3, 4}] = boss; at[{5, 6}] = null; at.remove({3, 4});
        counts[DEAD] = 4; deaths[DEAD] = 6; recent[1] = 8;
        hits = -7; share = 0.5; mood = DEAD; flags = WET | HOT; corner.y = 9;
        return "";"#,
    );
    let new = version(
        "enum State { FLEE, IDLE, HIDE, DEAD, STATES };
        enum Flag { COLD = 1, WET = 2, HOT = 4 };
        struct Unit { Ref<Unit> target; string name; List<int> items; State state; long hp; };
        struct Cell { int y, x, z; };
        List<Unit> units, same;
        Map<Cell, Ref<Unit>> at;
        Map<State, double> counts;
        long hits = 5L, deaths[STATES], recent[3];
        double share;
        State mood = IDLE;
        Flag flags;
        Cell corner = {1, 2, 0};",
        r#"Ref<Unit> boss = at[{.x = 1, .y = 2}];
        same[0].items.push(1);
        return format("%ld %s %d %d | %s %d %d | %g %ld %ld | %ld %g %d %d %d",
            units[0].hp, units[0].name, units[0].state == DEAD, len(units[0].items),
            boss->name, boss->target == boss && units[0].target == boss, len(at),
            counts[DEAD], deaths[DEAD], recent[1],
            hits, share, mood == DEAD, flags == (WET | HOT), corner.y);"#,
    );
    assert_after_reload(&Tier::ALL, &old, &new, "-3 ann1 1 1 | boss 1 2 | 4 6 8 | -7 0.5 1 1 9");
}

#[test]
fn an_edited_initialiser_takes_effect_and_nothing_else_counts_as_an_edit() {
    let number = ("x += 1; return \"\";", "return string(x);");
    let list = ("x.push(\"new\"); return \"\";", "return x.join(\",\");");
    let cases = [
        ("int x = 100;", "int x = 200;", number, "200"),
        ("int x = 100;", "int x;", number, "0"),
        (
            "const int BASE = 50; int x = 2 * BASE;",
            "const int BASE = 60; int x = 2 * BASE;",
            number,
            "120",
        ),
        ("enum { MOST = 1 }; int x = MOST;", "enum { MOST = 5 }; int x = MOST;", number, "5"),
        ("List<string> x = {\"KP\"};", "List<string> x = {\"KP\", \"IR\"};", list, "KP,IR"),
        (
            "const int N = 1; List<string> x = {string(N)};",
            "const int N = 2; List<string> x = {string(N)};",
            list,
            "2",
        ),
        ("int x = 100;", "long x = 10 * 10L;", number, "101"),
        ("int x;", "int x = 0;", number, "1"),
        ("List<string> x;", "List<string> x = {};", list, "new"),
        ("List<string> x = {\"KP\"};", "List<string> x = { /* why */ \"KP\",\n};", list, "KP,new"),
    ];
    for (number, (old, new, (change, show), expected)) in cases.into_iter().enumerate() {
        let tiers = if [0, 4].contains(&number) { &Tier::ALL[..] } else { &[Tier::Interpreter] };
        assert_after_reload(tiers, &version(old, change), &version(new, show), expected);
    }
}

#[test]
fn a_reload_that_would_lose_a_value_is_refused_unless_the_host_allows_a_reset() {
    let cases = [
        ("long x;", "int x;", "not every `long` fits `int`"),
        ("int x;", "unsigned x;", "not every `int` fits `unsigned int`"),
        ("List<int> x;", "List<string> x;", "`int` cannot become `string`"),
        ("int x[4];", "int x[3];", "`int[3]` has no room for all of `int[4]`"),
        (
            "enum S { A, B }; List<S> x;",
            "enum S { A, C }; List<S> x;",
            "`S` no longer has the variant `B`",
        ),
        (
            "struct U { int hp; }; Ref<U> x;",
            "struct U { int health; }; Ref<U> x;",
            "loses `hp` and gains `health`",
        ),
        (
            "struct K { int a, b; }; Map<K, int> x;",
            "struct K { int a; }; Map<K, int> x;",
            "could become one",
        ),
        ("variant V { A, B }; V x;", "variant V { A }; V x;", "no longer has the alternative `B`"),
        (
            "struct U { int a; }; U x;",
            "struct U { int a; Ref<int> b = new int; }; U x;",
            "the new field `b` has a default that is not a constant",
        ),
        (
            "function<int()> x; int one() { return 1; } void g() { x = one; }",
            "function<int()> x; int one() { return 1; }",
            "it may hold `one`, which is no longer stored",
        ),
        (
            "function<int()> x; void g(int a) { x = [=] { return 1; }; }",
            "function<int()> x; void g(int a) { x = [=] { return a; }; }",
            "a lambda of `g` that is gone, or now captures more",
        ),
        // Nothing says which of the two is the old one, edited.
        (
            "function<int()> x; void g() { x = [] { return 1; }; }",
            "function<int()> x; void g() { x = [] { return 2; }; x = [] { return 3; }; }",
            "a lambda of `g` that is gone",
        ),
    ];
    for (old, new, reason) in cases {
        let [old, new] =
            [old, new].map(|it| version(&format!("{it} int calls;"), "return string(++calls);"));
        let mut engine = Engine::new();
        let program = engine.compile("test.ds", &old).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!(call(&program, &mut instance), "1");
        let error = program.reload(&engine, "test.ds", &new).unwrap_err();
        assert!(
            matches!(&error, ReloadError::State(why) if why.starts_with("`x`") && why.contains(reason)),
            "{error}"
        );
        assert_eq!(call(&program, &mut instance), "2");

        program.reload(engine.allow_state_reset(), "test.ds", &new).unwrap();
        assert_eq!(call(&program, &mut instance), "3");
        let report = program.last_reload();
        assert!(
            matches!(report.iter().next(), Some(("x", GlobalChange::Reset(why))) if why.contains(reason))
        );
    }
}

#[test]
fn the_report_names_every_global_that_can_change() {
    let engine = Engine::new();
    let old = "const int C = 1; int kept, edited = 1, gone; void f() { static int calls; }";
    let program = engine.compile("test.ds", old).unwrap();
    let new = "const int C = 2; long kept; int edited = 2, fresh; void f() { static int calls; }";
    program.reload(&engine, "test.ds", new).unwrap();
    assert_eq!(
        program.last_reload().to_string(),
        "kept `kept`\nreset `edited`: its initialiser was edited\nadded `fresh`\nkept `f::calls`\ndropped `gone`\n"
    );
}

#[test]
fn an_instance_that_sleeps_through_reloads_ends_up_as_one_that_does_not() {
    let show = "return format(\"%d %d %d\", limit, unit.hp, (int)count);";
    let engine = Engine::new();
    let first = version(
        "struct U { int hp, tag; }; U unit; int limit = 1, count;",
        "limit = 50; unit = {60, 1}; count = 70; return \"\";",
    );
    let program = engine.compile("test.ds", &first).unwrap();
    let [mut awake, mut asleep] = [(); 2].map(|()| Instance::new(&program).unwrap());
    call(&program, &mut awake);
    call(&program, &mut asleep);
    for declarations in [
        "struct U { int hp; }; U unit; int limit = 2; long count;",
        "struct U { List<int> tag; int hp; }; U unit; int limit = 1; long count;",
    ] {
        program.reload(&engine, "test.ds", &version(declarations, show)).unwrap();
        call(&program, &mut awake);
    }
    assert_eq!([call(&program, &mut awake), call(&program, &mut asleep)], ["1 60 70"; 2]);
}

#[test]
fn a_long_chain_is_converted_without_recursion_and_no_room_for_it_loses_nothing() {
    let version = |padding: &str| {
        version(
            &format!("struct Node {{ Ref<Node> next; {padding} }}; Ref<Node> head;"),
            "if (!head) for (int i = 0; i < 200000; i++) head = new Node{head};
            int count; for (auto node = head; node; node = node->next) count++;
            return format(\"%d %d\", count, (int)sizeof(Node));",
        )
    };
    crate::on_small_thread(move || {
        let mut engine = Engine::new();
        let program = engine.set_memory_limit(16 << 20).compile("test.ds", &version("")).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert_eq!(call(&program, &mut instance), "200000 8");
        program.reload(&engine, "test.ds", &version("long more[100];")).unwrap();
        let error = instance.call(&program.function::<(), String>("f").unwrap(), ()).unwrap_err();
        assert!(error.message().contains("keeps the old version"), "{error}");
        assert_eq!(call(&program, &mut instance), "200000 8");
        program.reload(&engine, "test.ds", &version("")).unwrap();
        program.reload(&engine, "test.ds", &version("long one;")).unwrap();
        assert_eq!(call(&program, &mut instance), "200000 16");
    });
}

#[test]
fn variants_optionals_and_generic_structs_are_kept_by_name() {
    let old = version(
        "enum Plain { RED, BLUE };
        enum class Risk { Low, High };
        variant Payment { Card { int bin; List<int> uses; }, Cash, Wallet { string name; } };
        struct Unit { int hp; optional<Payment> paid; };
        namespace bank { List<Payment> payments; }
        Set<Plain> colours; Deque<Risk> risks; optional<Plain> colour; Unit unit;",
        r#"bank::payments = {Payment::Wallet{"w" + string(1)}, Payment::Cash, Payment::Card{7, {1}}};
        colours.insert(BLUE); risks.push_front(Risk::High); colour = BLUE;
        unit = {3, Payment::Cash}; return "";"#,
    );
    let new = version(
        r#"enum Plain { GREEN, RED, BLUE };
        enum class Risk : char { None, Low, High };
        variant Payment { Gift { double worth; }, Wallet { int limit = 50; string name; }, Card { List<long> uses; long bin; }, Cash };
        struct Spot { int x = 4, y; };
        struct Unit { string title = "new"; optional<Payment> paid; int hp; Spot at, goal = {1, 2}; Deque<int> path; };
        namespace bank { List<Payment> payments; }
        Set<Plain> colours; Deque<Risk> risks; optional<Plain> colour; Unit unit;"#,
        r#"unit.path.push_back(9);
        return f"{bank::payments} {colours.contains(BLUE)} {risks} {colour == BLUE} {unit}";"#,
    );
    let expected = "[Wallet{limit: 50, name: \"w1\"}, Cash, Card{uses: [1], bin: 7}] true [High] true \
        Unit{title: \"new\", paid: Cash, hp: 3, at: Spot{x: 4, y: 0}, goal: Spot{x: 1, y: 2}, path: [9]}";
    assert_after_reload(&Tier::ALL, &old, &new, expected);
}

#[test]
fn a_stored_function_runs_the_new_code_on_its_old_captures() {
    let script = |twice: i32, first_lambdas: &str, edited: &str, body: &str| {
        let declarations = format!(
            r#"List<function<string(int)>> all;
            string twice(int n) {{ return string({twice} * n); }}
            void inserted(string name) {{ {first_lambdas} all.push([=](int n) {{ return name + twice(n); }}); }}
            void edited(string name, int count) {{ all.push([=](int n) mutable {{ {edited} }}); }}"#
        );
        version(&declarations, body)
    };
    let old = script(
        2,
        "",
        r#"return f"{name} {++count}";"#,
        r#"all.push(twice); inserted("a" + string(1)); edited("b", 10); all.push(nullptr); return all[2](0);"#,
    );
    let new = script(
        20,
        r#"all.push([](int) { return "wrong"; });"#,
        r#"return f"{count += n}";"#,
        r#"all.push(twice); return f"{all[0](1)} {all[1](2)} {all[2](3)} {(bool)all[3]}";"#,
    );
    assert_after_reload(&Tier::ALL, &old, &new, "20 a140 14 false");
}
