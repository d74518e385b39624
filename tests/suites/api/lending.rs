//! The host's own structs, used in place, and what a script may not do with them.

use dsvm::{Caller, Engine, ErrorKind, Expose, Instance, Program, State};
use dsvm_tests::tiers::{CompileFor, Tier};

use crate::kind;

#[derive(Expose, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Kind {
    Book = 1,
    Game = 200,
}

#[derive(Expose, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Point {
    x: f32,
    y: f32,
}

#[derive(Expose)]
#[repr(C)]
struct Seller {
    rating: f64,
    name: String,
}

#[derive(Expose)]
#[repr(C)]
struct Item<'a> {
    is_new: bool,
    kind: Kind,
    small: i16,
    #[dsvm(read_only)]
    id: u32,
    #[dsvm(skip)]
    secret: u64,
    place: Point,
    weights: [[f64; 2]; 2],
    seller: Option<&'a Seller>,
    title: &'a str,
    clicks: &'a [i32],
    tags: Vec<u8>,
}

#[derive(Expose)]
#[dsvm(opaque)]
struct Index(std::collections::HashMap<i32, f64>);

fn item<'a>(seller: Option<&'a Seller>, clicks: &'a [i32]) -> Item<'a> {
    Item {
        is_new: false,
        kind: Kind::Book,
        small: -3,
        id: u32::MAX,
        secret: 9,
        place: Point { x: 1.5, y: 2.5 },
        weights: [[1.0, 2.0], [3.0, 4.0]],
        seller,
        title: "围棋",
        clicks,
        tags: vec![255, 1],
    }
}

fn with_bindings(mut engine: Engine) -> Engine {
    engine.expose::<Item>().unwrap();
    engine.register("lookup", |index: &Index, key: i32| index.0[&key]).unwrap();
    engine.register("exchange", |a: &mut Point, b: &mut Point| std::mem::swap(a, b)).unwrap();
    engine.register("copy", |to: &mut [i32], from: &[i32]| to.copy_from_slice(from)).unwrap();
    engine.register("is_game", |kind: Kind| kind == Kind::Game).unwrap();
    engine
}

fn in_every_tier(source: &str, test: impl Fn(&Program, &mut Instance)) {
    crate::in_every_tier(|engine| *engine = with_bindings(engine.clone()), source, test);
}

#[test]
fn every_kind_of_field_is_read_in_place() {
    let source = r#"string describe(const Item *i) {
        int clicks;
        for (int c : i->clicks) clicks += c;
        return format("%d %d %d %u %g %g %s %d %d %s", i->is_new, i->kind == Book, i->small, i->id,
            i->place.y, i->weights[1][0], i->title, clicks, i->tags[0], i->seller->name);
    }"#;
    in_every_tier(source, |program, instance| {
        let describe = program.function::<(&Item,), String>("describe").unwrap();
        let (seller, clicks) = (Seller { rating: 4.5, name: "shop".into() }, vec![1, 2, 4]);
        let text = instance.call(&describe, (&item(Some(&seller), &clicks),)).unwrap();
        assert_eq!(text, "0 1 -3 4294967295 2.5 3 围棋 7 255 shop");
        assert_eq!(kind(instance.call(&describe, (&item(None, &[]),))), ErrorKind::NullPointer);
    });
}

#[test]
fn a_script_writes_only_valid_values() {
    let source = "void change(Item items[], int kind) {
        for (auto &i : items) { i.is_new = 256; i.small = (short)70000; i.place = {7, 8}; i.kind = (Kind)kind; }
    }";
    in_every_tier(source, |program, instance| {
        let change = program.function::<(&mut [Item], i32), ()>("change").unwrap();
        let mut items = [item(None, &[]), item(None, &[])];
        instance.call(&change, (&mut items, 200)).unwrap();
        for invalid in [0, 2, 199, 255] {
            assert_eq!(kind(instance.call(&change, (&mut items, invalid))), ErrorKind::OutOfRange);
        }
        for item in items {
            assert_eq!((item.is_new, item.small, item.kind), (true, 4464, Kind::Game));
            assert_eq!((item.id, item.secret, item.place), (u32::MAX, 9, Point { x: 7.0, y: 8.0 }));
        }
    });
}

#[test]
fn const_reaches_through_host_pointers_which_are_never_written_or_copied() {
    let engine = with_bindings(Engine::new());
    let compile = |body: &str| {
        engine.compile("test.ds", &format!("void f(Item *i, const Item *c, Index *x) {{ {body} }}"))
    };
    compile("i->small = c->small; Point p = c->place;").unwrap();
    for refused in [
        "c->small = 1;",
        "c->place.x = 1;",
        "((Item *)c)->small = 1;",
        "exchange(&c->place, &i->place);",
        "i->id = 1;",
        "i->secret;",
        "i->seller = null;",
        "i->seller->rating = 1;",
        "i->title = c->title;",
        "i->clicks[0] = 1;",
        "i->tags[0] = 1;",
        "auto p = &i->seller;",
        "auto p = &i->kind; *p = 9;",
        "*i = *c;",
        "Item copy = *c;",
        "Item made;",
        "List<Item> all;",
        "Ref<Item> kept;",
        "Index made;",
        "*x = *x;",
    ] {
        assert!(compile(refused).is_err(), "{refused}");
    }
}

#[test]
fn overlapping_mutable_arguments_trap() {
    let source = "
        float points(int a, int b) {
            Point p[2];
            for (int i = 0; i < 2; i++) p[i].x = i;
            exchange(&p[a], &p[b]);
            return p[0].x;
        }
        int spans(int from) { int v[4] = {1, 2, 3, 4}; copy(v.slice(0, 2), v.slice(from, from + 2)); return v[0]; }";
    in_every_tier(source, |program, instance| {
        let points = program.function::<(i32, i32), f32>("points").unwrap();
        assert_eq!(instance.call(&points, (0, 1)).unwrap(), 1.0);
        assert_eq!(kind(instance.call(&points, (1, 1))), ErrorKind::Overlap);
        let spans = program.function::<(i32,), i32>("spans").unwrap();
        assert_eq!(instance.call(&spans, (2,)).unwrap(), 3);
        assert_eq!(kind(instance.call(&spans, (1,))), ErrorKind::Overlap);
    });
}

#[test]
fn the_host_is_given_no_null_reference_and_no_invalid_enum() {
    let source = "double sum(const Index *index, int kind) {
        double total;
        for (int i = 0; i < 3; i++) total += is_game((Kind)kind) + lookup(index, 1);
        return total;
    }";
    in_every_tier(source, |program, instance| {
        let sum = program.function::<(Option<&Index>, i32), f64>("sum").unwrap();
        let index = Index([(1, 0.5)].into());
        assert_eq!(instance.call(&sum, (Some(&index), 200)).unwrap(), 4.5);
        assert_eq!(kind(instance.call(&sum, (None::<&Index>, 200))), ErrorKind::NullPointer);
        assert_eq!(kind(instance.call(&sum, (Some(&index), 3))), ErrorKind::OutOfRange);
    });
}

#[test]
fn text_that_a_script_keeps_is_its_own() {
    let source = "
        List<string> kept;
        void keep(string owned, string_view lent, const Item *i) { kept = {owned, string(lent), string(i->title)}; }
        string recall() { string all; for (string s : kept) all += s; return all; }";
    in_every_tier(source, |program, instance| {
        let keep = program.function::<(&str, &str, &Item), ()>("keep").unwrap();
        let mut text = String::from("abc");
        let titled = Item { title: &text, ..item(None, &[]) };
        instance.call(&keep, (&text, &text, &titled)).unwrap();
        text.make_ascii_uppercase();
        let recall = program.function::<(), String>("recall").unwrap();
        assert_eq!(instance.call(&recall, ()).unwrap(), "abcabcabc");
    });
}

#[test]
fn a_handle_tells_two_types_of_one_name_apart() {
    #[derive(Expose)]
    #[repr(C)]
    #[dsvm(name = "Point")]
    struct Other {
        x: u8,
    }
    let mut engine = with_bindings(Engine::new());
    assert!(engine.expose::<Other>().is_err());
    let program = engine.compile("test.ds", "float f(Point *p) { return p->y; }").unwrap();
    assert!(program.function::<(&mut Other,), f32>("f").is_err());
    assert!(program.function::<(&Point,), f32>("f").is_err());
    assert!(program.function::<(&mut Point,), f32>("f").is_ok());
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[test]
fn script_and_host_recursion_ends_in_a_stack_error() {
    let source = r#"
        int down(int n) {
            string kept;
            for (int i = 0; i < 3; i++) kept += "ab";
            int below = n == 0 ? 0 : again(n - 1);
            return below + (kept == "ababab");
        }"#;
    crate::on_small_thread(move || {
        for tier in Tier::ALL {
            let mut engine = tier.engine();
            let again = |mut caller: Caller, n: i32| -> Result<i32, Failure> {
                std::hint::black_box([0u8; 16 << 10]);
                *caller.state::<u32>()? += 1;
                let down = caller.function::<(i32,), i32>("down")?;
                Ok(caller.call(&down, (n,))?)
            };
            engine.set_stack_limit(4 << 20).register("again", again).unwrap();
            let program = engine.compile_for(tier, "test.ds", source).unwrap();
            let down = program.function::<(i32,), i32>("down").unwrap();
            let mut instance = Instance::new(&program).unwrap();
            assert_eq!(kind(instance.call_with(&mut 0u32, &down, (-1,))), ErrorKind::StackOverflow);
            let mut calls = 0u32;
            assert_eq!(instance.call_with(&mut calls, &down, (20,)).unwrap(), 21);
            assert_eq!(calls, 20);
            tier.assert_ran(&instance);
        }
    });
}

#[test]
fn state_lasts_for_one_call() {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("add", |mut total: State<i64>, n: i32| *total += i64::from(n)).unwrap();
        let source = "void f() { for (int i = 0; i < 5; i++) add(i); }";
        let program = engine.compile_for(tier, "test.ds", source).unwrap();
        let f = program.function::<(), ()>("f").unwrap();
        let (mut instance, mut total) = (Instance::new(&program).unwrap(), 0i64);
        instance.call_with(&mut total, &f, ()).unwrap();
        assert_eq!(kind(instance.call(&f, ())), ErrorKind::Misuse);
        assert_eq!(kind(instance.call_with(&mut 0u8, &f, ())), ErrorKind::Misuse);
        assert_eq!(total, 10);
        tier.assert_ran(&instance);
    }
}

#[test]
fn declarations_check_scripts_as_the_host_would() {
    let mut engine = with_bindings(Engine::new());
    engine.constant("GREETING", "\"; void evil(); //\n").unwrap();
    engine.constant("LEAST", i64::MIN).unwrap().constant("FAR", f64::INFINITY).unwrap();
    let declarations = engine.declarations();
    let as_saved = format!("\u{feff}{}", declarations.replace('\n', "\r\n"));
    for text in [declarations.replace('\n', "\r"), declarations, as_saved] {
        let interface = dsvm::Interface::parse(&text).unwrap();
        for (body, is_good) in [
            ("i->kind = Game; i->weights[1][1] = FAR + LEAST + len(GREETING);", true),
            ("i->weights[0][0] = is_game(Book) + i->seller->rating + i->tags[0];", true),
            ("i->id = 1;", false),
            ("Item copy = *i;", false),
            ("evil();", false),
        ] {
            let source = format!("void f(Item *i) {{ {body} }}");
            assert_eq!(engine.compile("a.ds", &source).is_ok(), is_good, "{body}");
            assert_eq!(interface.compile("a.ds", &source, None).is_ok(), is_good, "{body}");
        }
    }
}

#[test]
fn overloads_are_chosen_by_signature_among_sixty_thousand_bindings() {
    let mut engine = Engine::new();
    for n in 0..60_000 {
        engine.register(&format!("feature_{n}"), move || n).unwrap();
    }
    engine.register("which", |_: i32| 1).unwrap().register("which", |_: f64| 20).unwrap();
    engine.register("which", |_: &str| 300).unwrap();
    assert!(engine.register("which", |_: i32| 0.5).is_err());
    let source = r#"int f() { return feature_59000() + which(1) + which(1.0) + which("1"); }"#;
    let program = engine.compile("test.ds", source).unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    assert_eq!(Instance::new(&program).unwrap().call(&f, ()).unwrap(), 59_321);
}

#[test]
fn an_overload_takes_whatever_a_single_function_would() {
    let interface = "int f(string s); int f(int n); int g(const int *p); int g(double x);";
    let source = "int main() { string_view v; int a[2]; return f(v) + g(a); }";
    dsvm::Interface::parse(interface).unwrap().compile("a.ds", source, None).unwrap();
}

#[test]
fn declarations_that_would_let_a_script_forge_memory_are_refused() {
    let parse = |fields: &str| {
        dsvm::Interface::parse(&format!("struct S : size 16, align 8 {{ {fields} }};"))
    };
    let counted = "span<int> v @0, length size_t @8;";
    parse(&format!("{counted} const size_t n @8;")).unwrap();
    for (fields, reason) in [
        (format!("{counted} size_t n @8;"), "`n` must be `const`, as writing it would change `v`"),
        (format!("int low @4; {counted}"), "`low` must be `const`"),
        ("long bits @0; double value @0;".to_owned(), "`bits` must be `const`"),
        ("span<string> v @0, length size_t @8;".to_owned(), "cannot be a span of `string`"),
    ] {
        let error = parse(&fields).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_type_of_several_words_is_not_taken_for_a_named_parameter() {
    assert!(dsvm::Interface::parse("void f(long double);").is_err());
    let interface = dsvm::Interface::parse("void f(signed char, unsigned long int n);").unwrap();
    interface.compile("a.ds", "void g() { f(-128, 1ul << 63); }", None).unwrap();
    assert!(interface.compile("a.ds", "void g() { f(128, 0); }", None).is_err());
}
