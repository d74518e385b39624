//! A host's ordinary types: read where they lie, copied when kept, and made by scripts.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use dsvm::{BindingError, Engine, ErrorKind, Expose, Instance, Interface};
use serde_json::{Value, json};

use crate::{assert_refused, in_every_tier, kind};

#[derive(Expose, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct UserId(u32);

#[derive(Expose, Clone, Debug, PartialEq)]
struct Email(String);

/// How an order is paid for.
#[derive(Expose, Clone, Debug, PartialEq)]
enum Payment {
    /// By card.
    Card {
        bin: u32,
        is_prepaid: bool,
    },
    Wallet(String),
    Split(u32, Box<Payment>),
    Cash,
}

#[derive(Expose, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Verdict {
    Allow = 1,
    Review,
    /// Never.
    Deny = -7,
}

#[derive(Expose, Clone, Copy, Debug, PartialEq)]
struct Point {
    flag: u8,
    x: f64,
    y: i16,
}

#[derive(Expose, Clone, Debug, PartialEq)]
struct Geo {
    country: String,
    place: Point,
}

/// One request.
///
/// It may be anyone's.
#[derive(Expose, Clone, Debug, PartialEq)]
struct Request {
    /// Who asks.
    user: UserId,
    age: Option<u32>,
    email: Option<Email>,
    tags: Vec<String>,
    headers: HashMap<String, String>,
    payment: Payment,
    meta: Value,
    geo: Option<Geo>,
    home: Arc<Geo>,
    visits: Vec<Geo>,
    friends: Vec<UserId>,
    history: VecDeque<Verdict>,
    scores: BTreeMap<UserId, Vec<Option<f32>>>,
    roles: HashSet<String>,
    seen: BTreeSet<Verdict>,
    shared: Arc<str>,
    counts: Vec<Arc<i8>>,
    corners: [Geo; 2],
}

#[derive(Expose, Clone, Debug, PartialEq)]
struct Decision {
    verdict: Verdict,
    reason: String,
    tags: Vec<String>,
}

#[derive(Expose, Clone, Debug, PartialEq)]
struct Tree {
    name: String,
    children: Vec<Tree>,
    next: Option<Box<Tree>>,
}

#[derive(Expose)]
struct Secret {
    #[dsvm(skip)]
    _key: u64,
    level: i32,
}

#[derive(Expose)]
struct Borrowed<'a> {
    words: Vec<&'a str>,
    note: Option<Cow<'a, str>>,
    secrets: HashMap<i64, Secret>,
}

fn geo(country: &str) -> Geo {
    Geo { country: country.into(), place: Point { flag: 1, x: 0.5, y: -2 } }
}

fn request() -> Request {
    Request {
        user: UserId(u32::MAX),
        age: Some(41),
        email: Some(Email("a@b".into())),
        tags: vec!["new".into(), "围棋".into()],
        headers: [("agent".into(), "curl".into())].into(),
        payment: Payment::Split(3, Box::new(Payment::Wallet("pay".into()))),
        meta: json!({"cart": {"items": [1, 2.5, "x", null, true, u64::MAX]}, "ref": "ad"}),
        geo: Some(geo("NZ")),
        home: Arc::new(geo("FR")),
        visits: vec![geo("DE"), geo("JP")],
        friends: vec![UserId(5), UserId(6)],
        history: [Verdict::Deny, Verdict::Allow].into(),
        scores: [(UserId(5), vec![Some(1.5), None])].into(),
        roles: ["admin".into()].into(),
        seen: [Verdict::Review].into(),
        shared: "all".into(),
        counts: vec![Arc::new(-3)],
        corners: [geo("A"), geo("B")],
    }
}

fn bind(engine: &mut Engine) {
    engine.expose::<Request>().unwrap().expose::<Decision>().unwrap();
    engine.expose::<Tree>().unwrap().expose::<Borrowed>().unwrap();
    engine.register("geo", |ip: &str| (!ip.is_empty()).then(|| geo(ip))).unwrap();
    engine.register("cached", |ip: String| Some(Arc::new(geo(&ip)))).unwrap();
    engine.register("country_of", |geo: &Geo| geo.country.clone()).unwrap();
    engine.register("rename", |point: &mut Point, y: i16| point.y = y).unwrap();
    engine
        .register("describe", |payment: &Payment, n: Option<i8>| format!("{payment:?} {n:?}"))
        .unwrap();
    engine.register("next_user", |user: UserId| UserId(user.0.wrapping_add(1))).unwrap();
    engine
        .register("lengths", |all: &Vec<String>| -> BTreeMap<String, usize> {
            all.iter().map(|it| (it.clone(), it.len())).collect()
        })
        .unwrap();
}

/// Asserts that each expression, with `r` as the request, is written as its text.
fn assert_reads(cases: &[(&str, &str)]) {
    let case = |(at, (expression, _))| format!("case {at}: return f\"{{({expression})}}\";\n");
    let source = format!(
        "string read(const Request &r, int at) {{ try {{ switch (at) {{ {} }} }} catch (string e) {{ return e; }} return \"\"; }}",
        cases.iter().copied().enumerate().map(case).collect::<String>()
    );
    in_every_tier(bind, &source, |program, instance| {
        let (read, request) =
            (program.function::<(&Request, i32), String>("read").unwrap(), request());
        for (at, (expression, expected)) in (0..).zip(cases) {
            assert_eq!(instance.call(&read, (&request, at)).unwrap(), *expected, "{expression}");
        }
    });
}

#[test]
fn every_kind_of_field_is_read() {
    assert_reads(&[
        ("r.user", "4294967295"),
        ("r.age", "41"),
        ("*r.age + r.age.value_or(0)", "82"),
        ("r.age && !!r.geo && r.email.has_value()", "true"),
        ("r.email->to_upper()", "A@B"),
        ("r.tags", r#"["new", "围棋"]"#),
        ("len(r.tags) + len(r.tags[1]) + len(r.headers)", "9"),
        (r#"r.tags.contains("new") && !r.tags.contains("old")"#, "true"),
        (r#"r.tags.join("+")"#, "new+围棋"),
        ("r.tags[2]", "index 2 of length 2 is out of range"),
        ("r.tags[-1]", "index -1 of length 2 is out of range"),
        (r#"r.headers["agent"]"#, "curl"),
        (r#"r.headers["host"]"#, r#"the map has no key "host""#),
        (r#"r.headers.get("host", "none") + r.headers.get("agent", "")"#, "nonecurl"),
        (r#"r.headers.contains("\xff")"#, "false"),
        (r#"*r.headers.find("agent") + string(!r.headers.find("x"))"#, "curltrue"),
        ("r.headers.keys()", r#"["agent"]"#),
        ("r.payment", r#"Split{value0: 3, value1: Wallet{value: "pay"}}"#),
        ("holds_alternative<Payment::Cash>(r.payment)", "false"),
        (r#"r.meta["cart"]["items"]"#, r#"[1,2.5,"x",null,true,18446744073709551615]"#),
        (r#"r.meta["cart"]["items"][1].as_double() + len(r.meta) + r.meta["cart"].size()"#, "5.5"),
        (r#"r.meta.get("no").get(3).as_int(7)"#, "7"),
        (
            r#"r.meta.contains("ref") && !r.meta["ref"].contains("x") && r.meta.get("no").is_null()"#,
            "true",
        ),
        (r#"r.meta["no"]"#, r#"the map has no key "no""#),
        (r#"r.meta["ref"][0]"#, "expected an array or an object in JSON, found a string"),
        ("r.geo->country + r.home->country + r.home.country + r.visits[1].country", "NZFRFRJP"),
        ("r.geo->place.y * r.corners[1].place.x", "-1.0"),
        ("*r.geo == r.visits[0] || *r.home != *geo(\"FR\")", "false"),
        ("r.visits.copy()[1].country + string(r.visits.contains(*geo(\"JP\")))", "JPtrue"),
        ("r.friends[1] + next_user(r.user)", "6"),
        ("r.history[0] == Deny && r.history.contains(Allow)", "true"),
        ("r.scores[5]", "[1.5, nullopt]"),
        ("*r.scores[5][1]", "the optional is empty"),
        ("r.scores[4294967295u]", "the map has no key 4294967295"),
        (
            r#"r.roles.contains("admin") && r.seen.contains(Review) && !r.seen.contains((Verdict)9)"#,
            "true",
        ),
        ("r.shared + string((int)r.counts[0])", "all-3"),
        ("describe(r.payment, -1)", r#"Split(3, Wallet("pay")) Some(-1)"#),
        ("describe(Payment::Card{7, true}, nullopt)", "Card { bin: 7, is_prepaid: true } None"),
        ("lengths(r.tags)", r#"{"new": 3, "围棋": 6}"#),
        (r#"country_of(r.visits[0]) + country_of(*geo("US")) + cached("IT")->country"#, "DEUSIT"),
        (r#"geo("")"#, "nullopt"),
    ]);
}

#[test]
fn a_field_that_is_read_where_it_lies_takes_no_memory() {
    let source = r#"int size(const Request &r) {
        int total = r.age.value_or(0) + len(r.headers["agent"]) + len(r.geo->country) + r.meta["cart"].size();
        const auto &tags = r.tags;
        for (const auto &tag : tags) total += len(tag);
        for (string_view tag : r.tags) total += tag == "new";
        return total + r.tags.contains("x") + len(r.headers.get("no", "")) + len(*r.email);
    }"#;
    in_every_tier(bind, source, |program, instance| {
        let size = program.function::<(&Request,), i32>("size").unwrap();
        assert_eq!(instance.call(&size, (&request(),)).unwrap(), 61);
        assert_eq!(instance.memory_in_use(), 0);
    });
}

#[test]
fn what_a_script_keeps_is_its_own_and_comes_back_whole() {
    let source = "
        List<Request> kept;
        Map<UserId, List<string>> tags;
        void keep(const Request &r) { kept = {r}; tags[r.user] = r.tags; tags[r.user].push(\"more\"); }
        Request recall() { return kept[0]; }
        Map<UserId, List<string>> all_tags() { return tags; }
        Request same(Request r) { return r; }";
    in_every_tier(bind, source, |program, instance| {
        let keep = program.function::<(&Request,), ()>("keep").unwrap();
        instance.call(&keep, (&Arc::new(request()),)).unwrap();
        instance.collect();
        let recall = program.function::<(), Request>("recall").unwrap();
        assert_eq!(instance.call(&recall, ()).unwrap(), request());
        let all = program.function::<(), HashMap<UserId, Vec<String>>>("all_tags").unwrap();
        assert_eq!(instance.call(&all, ()).unwrap()[&UserId(u32::MAX)], ["new", "围棋", "more"]);
        let same = program.function::<(Request,), Request>("same").unwrap();
        let empty = Request {
            age: None,
            geo: None,
            meta: Value::Null,
            payment: Payment::Cash,
            ..request()
        };
        assert_eq!(instance.call(&same, (&empty,)).unwrap(), empty);
    });
}

#[test]
fn one_function_serves_for_the_hosts_struct_and_for_a_copy() {
    let source = r#"
        bool is_in(const Geo &g, string_view country) { return g.country == country; }
        const Geo &nearer(const Geo &a, const Geo &b) { return a.place.x <= b.place.x ? a : b; }
        int count(const Geo all[]) { int n; for (const Geo &g : all) n += is_in(g, "DE"); return n; }
        void add(Decision &d, string tag) { d.tags.push(tag); }
        void flag(Decision &d, string tag) { add(d, tag); d.verdict = Review; }
        Decision decide(const Request &r) {
            Decision d = {Allow, "fine"};
            Geo own = *geo("DE");
            const Geo *pointer = &own;
            List<Geo> copies = r.visits;
            if (is_in(own, "DE") && is_in(*r.geo, "NZ") && is_in(*pointer, "DE")) flag(d, nearer(own, own).country);
            if (count(r.visits) + count(copies) == 2) flag(d, nearer(r.visits[1], r.visits[0]).country);
            switch (r.payment) { case Payment::Split split: d.reason += string(split.value0); break; default: break; }
            return d;
        }"#;
    in_every_tier(bind, source, |program, instance| {
        let decide = program.function::<(&Request,), Decision>("decide").unwrap();
        let expected = Decision {
            verdict: Verdict::Review,
            reason: "fine3".into(),
            tags: vec!["DE".into(), "JP".into()],
        };
        assert_eq!(instance.call(&decide, (&request(),)).unwrap(), expected);
        let is_in = program.function::<(&Geo, &str), bool>("is_in").unwrap();
        assert!(instance.call(&is_in, (&geo("A"), "A")).unwrap());
    });
}

#[test]
fn values_cross_as_arguments_and_results() {
    let source = r#"
        Point moved(Point p, optional<short> by, string kept) { p.y += by.value_or(0); rename(p, p.y * 2 > 0 ? (short)9 : p.y); return p; }
        UserId after(UserId user) { return user + 1; }
        optional<Email> address(const Payment &p) { if (auto w = get_if<Payment::Wallet>(p)) return w->value + "@x"; return nullopt; }
        Json grown(Json value, List<Verdict> more) { return value.set("n", len(more)).set("far", 1.0 / 0.0); }
        int words(const Borrowed *b) { return len(b->words[1]) + len(*b->note) + b->secrets[-4].level + b->secrets.find(-4)->level; }"#;
    in_every_tier(bind, source, |program, instance| {
        let moved = program.function::<(Point, Option<i16>, &str), Point>("moved").unwrap();
        let start = Point { flag: 3, x: 1.5, y: -2 };
        assert_eq!(instance.call(&moved, (start, Some(5), "a")).unwrap(), Point { y: 9, ..start });
        assert_eq!(instance.call(&moved, (start, None::<i16>, "a")).unwrap(), start);
        let after = program.function::<(UserId,), UserId>("after").unwrap();
        assert_eq!(instance.call(&after, (UserId(1 << 31),)).unwrap(), UserId((1 << 31) + 1));
        let address = program.function::<(&Payment,), Option<Email>>("address").unwrap();
        assert_eq!(
            instance.call(&address, (&Payment::Wallet("w".into()),)).unwrap(),
            Some(Email("w@x".into()))
        );
        assert_eq!(instance.call(&address, (&Payment::Cash,)).unwrap(), None);
        let grown = program.function::<(&Value, Vec<Verdict>), Value>("grown").unwrap();
        let value = instance.call(&grown, (&json!({"a": [-1]}), vec![Verdict::Deny])).unwrap();
        assert_eq!(value, json!({"a": [-1], "n": 1, "far": null}));
        let (words, text) =
            (program.function::<(&Borrowed,), i32>("words").unwrap(), "a bcd".to_owned());
        let secrets = [(-4, Secret { _key: 1, level: 100 })].into();
        let borrowed =
            Borrowed { words: text.split(' ').collect(), note: Some(text[..2].into()), secrets };
        assert_eq!(instance.call(&words, (&borrowed,)).unwrap(), 205);
    });
}

#[test]
fn the_host_is_given_no_invalid_value_and_no_endless_one() {
    let source = r#"
        Decision bad(int how) {
            if (how == 0) return {(Verdict)5, "a"};
            if (how == 1) return {Allow, "\xff"};
            if (how == 2) return {};
            string long_text = "x".repeat(100000);
            Decision d = {Allow};
            for (int i = 0; i < 1000; i++) d.tags.push(long_text);
            return d;
        }
        Tree tree(int how) {
            Tree root = {"root"};
            if (how == 0) root.children.push(root);
            if (how == 1) { Ref<Tree> loop = new Tree{"loop"}; loop->next = loop; root.next = loop; }
            if (how == 2) root.next = Ref<Tree>{};
            if (how == 3) for (int i = 0; i < 60; i++) root = Tree{"twice", {root, root}};
            if (how == 4) root.children = {Tree{"leaf", {}, new Tree{"next"}}};
            return root;
        }
        int depth(const Tree &t) { Tree copy = t; return len(copy.name); }"#;
    let limited = |engine: &mut Engine| bind(engine.set_memory_limit(4 << 20));
    in_every_tier(limited, source, |program, instance| {
        use ErrorKind::*;
        let bad = program.function::<(i32,), Decision>("bad").unwrap();
        let kinds = [0, 1, 2, 3].map(|how| kind(instance.call(&bad, (how,))));
        assert_eq!(kinds, [OutOfRange, InvalidText, OutOfRange, OutOfMemory]);
        let tree = program.function::<(i32,), Tree>("tree").unwrap();
        let kinds = [0, 1, 2, 3].map(|how| kind(instance.call(&tree, (how,))));
        assert_eq!(kinds, [OutOfRange, OutOfRange, NullPointer, OutOfMemory]);
        let small = instance.call(&tree, (4,)).unwrap();
        assert_eq!(small.children[0].next.as_ref().unwrap().name, "next");

        let link =
            |next, _| Tree { name: "a".into(), children: Vec::new(), next: Some(Box::new(next)) };
        let depth = program.function::<(&Tree,), i32>("depth").unwrap();
        assert_eq!(instance.call(&depth, (&(0..100).fold(small.clone(), link),)).unwrap(), 1);
        assert_eq!(kind(instance.call(&depth, (&(0..200).fold(small, link),))), OutOfRange);
    });
}

#[test]
fn a_field_that_lends_no_borrow_can_be_assigned() {
    let source = r#"void change(Request &r, int verdict) {
        r.age = r.age ? nullopt : optional<unsigned>{7u};
        r.payment = Payment::Wallet{f"for {r.user}"};
        r.user += 2;
    }"#;
    in_every_tier(bind, source, |program, instance| {
        let (change, mut request) =
            (program.function::<(&mut Request, i32), ()>("change").unwrap(), request());
        instance.call(&change, (&mut request, 0)).unwrap();
        assert_eq!((request.age, request.user), (None, UserId(1)));
        instance.call(&change, (&mut request, 0)).unwrap();
        assert_eq!((request.age, request.payment), (Some(7), Payment::Wallet("for 1".into())));
    });
}

#[test]
fn nothing_that_is_lent_is_changed_or_outlives_its_call() {
    assert_refused(
        bind,
        &[
            (
                "void f(Request &r) { r.tags.push(\"a\"); }",
                "`push` cannot change the host's `List<string>`",
            ),
            ("void f(Request &r) { r.tags.sort(); }", "`sort` cannot change"),
            ("void f(Request &r) { sort(r.tags); }", "const"),
            ("void f(Request &r) { r.tags = {}; }", "`const`"),
            ("void f(Request &r) { r.tags[0] = \"a\"; }", "`const`"),
            ("void f(Request &r) { r.headers[\"a\"] = \"b\"; }", "`const`"),
            ("void f(Request &r) { r.meta.set(\"a\", 1); }", "`set` cannot change"),
            ("void f(Request &r) { r.geo->place.x = 1; }", "`const`"),
            ("void f(Request &r) { r.home->place.x = 1; }", "`const`"),
            ("void f(Request &r) { r.counts[0] = 1; }", "`const`"),
            ("void f(Request &r) { for (auto &t : r.tags) t = \"a\"; }", "`const`"),
            ("void f(Request &r) { r.corners[0] = Geo{}; }", "belongs to the host"),
            ("void f(const Request &r) { r.age = 1u; }", "`const`"),
            ("void f(const Request &r) { auto p = &r.age; }", "has an address"),
            (
                "void f(const Borrowed &b) { auto all = b.secrets; }",
                "cannot copy this `Map<long, Secret>`",
            ),
            ("Borrowed f(const Borrowed &b) { return b; }", "belongs to the host"),
            ("function<void(Geo &)> g; void f() { Geo own; g(own); }", "a script's copy"),
        ],
    );
}

#[test]
fn a_struct_that_hides_a_field_is_refused_inside_a_value() {
    #[derive(Expose)]
    struct Vault {
        secrets: Vec<Secret>,
    }
    let mut engine = Engine::new();
    let Err(BindingError::Invalid(message)) =
        engine.register("open", || Vault { secrets: Vec::new() })
    else {
        panic!("it is registered")
    };
    assert!(message.contains("a script cannot have its own `Secret`"), "{message}");
}

#[test]
fn a_result_of_another_type_with_the_same_name_is_refused() {
    #[derive(Expose)]
    #[dsvm(name = "Decision")]
    struct Other {
        reason: String,
    }
    let mut engine = Engine::new();
    bind(&mut engine);
    let program = engine.compile("a.ds", "List<Decision> f() { return {}; }").unwrap();
    assert!(program.function::<(), Vec<Other>>("f").is_err());
    assert!(program.function::<(), Vec<Decision>>("f").is_ok());
}

#[test]
fn declarations_have_the_doc_comments_and_read_back_the_same() {
    let mut engine = Engine::new();
    bind(&mut engine);
    engine.document("geo", "Where an address is.\r\n*/ void evil();");
    let text = engine.declarations();
    for expected in [
        "/// One request.\n///\n/// It may be anyone's.\nstruct Request :",
        "    /// Who asks.\n    unsigned int user @",
        "    /// By card.\n    Card { unsigned int bin; bool is_prepaid; },",
        "    /// Never.\n    Deny = -7",
        "/// */ void evil();\noptional<Geo> geo(string_view);",
        "using UserId = unsigned int;",
    ] {
        assert!(text.contains(expected), "{expected}\n{text}");
    }
    let stand_in = Interface::parse(&text.replace('\n', "\r\n")).unwrap().stand_in();
    assert_eq!(stand_in.declarations().replace("///\n", ""), text.replace("///\n", ""));
    let program = stand_in
        .compile("a.ds", "int main() { Decision d = {Deny, \"no\"}; return len(d.reason); }")
        .unwrap();
    assert_eq!(
        Instance::new(&program)
            .unwrap()
            .call(&program.function::<(), i32>("main").unwrap(), ())
            .unwrap(),
        2
    );
}

#[test]
fn a_bytecode_file_links_the_same_fields() {
    let mut engine = Engine::new();
    bind(&mut engine);
    let source = "Decision f(const Request &r) { return {Deny, r.geo->country, r.tags}; }";
    let file = engine.interface().compile("a.ds", source, None).unwrap().to_dsb();
    // SAFETY: it has just been compiled.
    for program in [engine.load(&file).unwrap(), unsafe { engine.load_trusted(&file) }.unwrap()] {
        let f = program.function::<(&Request,), Decision>("f").unwrap();
        assert_eq!(Instance::new(&program).unwrap().call(&f, (&request(),)).unwrap().reason, "NZ");
    }
}
