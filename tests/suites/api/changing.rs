//! Structs that a host function can change while a script reads them.

use std::collections::HashMap;

use dsvm::{Engine, ErrorKind, Expose};

use crate::{assert_refused, in_every_tier, kind};

#[derive(Expose, Clone, Debug, PartialEq)]
struct Item {
    name: String,
    weights: [i32; 2],
}

#[derive(Expose)]
struct Lock {
    #[dsvm(read_only)]
    code: i32,
}

#[derive(Expose, Default)]
struct Bag {
    title: String,
    numbers: Vec<i32>,
    items: Vec<Item>,
    locks: Vec<Lock>,
    prices: HashMap<String, f64>,
    best: Option<Box<Item>>,
}

#[dsvm::methods]
impl Bag {
    /// Moves everything, and overwrites where it was.
    fn shake(&mut self) -> i32 {
        let old = std::mem::replace(&mut self.title, "shaken".into());
        old.into_bytes().fill(0);
        self.numbers = self.numbers.iter().copied().chain([0]).take(5).collect();
        self.items =
            self.items.iter().map(|it| Item { name: it.name.to_uppercase(), ..*it }).collect();
        (self.prices, self.best) = (self.prices.clone(), self.best.clone());
        1
    }

    fn empty(&mut self) {
        *self = Bag::default();
    }
}

#[dsvm::methods]
impl Item {
    fn heavier(&self, by: i32) -> i32 {
        self.weights[0] + by
    }

    fn extend(&mut self, more: &str) {
        self.name += more;
    }
}

fn bind(engine: &mut Engine) {
    engine.expose::<Bag>().unwrap();
    engine.register("compare", |bag: &mut Bag, item: &Item| bag.items.contains(item)).unwrap();
}

fn bag() -> Bag {
    let item = |name: &str| Item { name: name.into(), weights: [4, 5] };
    Bag {
        title: "bag".into(),
        numbers: vec![1, 2],
        items: vec![item("a"), item("b")],
        locks: vec![Lock { code: 9 }],
        prices: [("a".into(), 1.5)].into(),
        best: Some(Box::new(item("c"))),
    }
}

#[test]
fn no_borrow_dangles_when_a_method_replaces_what_it_came_from() {
    let source = r#"
        string walk(Bag &bag) {
            string_view title = bag.title;
            span<const int> before = bag.numbers;
            const auto &best = *bag.best;
            const double &price = bag.prices["a"];
            string out;
            for (const auto &item : bag.items) {
                string_view name = item.name;
                bag.shake();
                out += f"{name}{item.name}{item.heavier(bag.shake())} ";
            }
            for (int n : bag.numbers) out += string(n + bag.shake());
            auto &[name, weights] = bag.items[bag.shake()];
            bag.shake();
            return f"{title} {before} {out} {best.name} {price} {name}{weights[1]} {bag.locks[0].code}";
        }
        int gone(Bag &bag) { const auto &item = bag.items[0]; bag.empty(); return item.weights[0]; }
        string assign(Bag &bag) {
            bag.title += "s";
            bag.numbers = {bag.shake()};
            Item own = bag.items[0];
            own.extend(own.name);
            bag.items = {own};
            bag.best.reset();
            bag.prices.clear();
            return own.name;
        }"#;
    in_every_tier(bind, source, |program, instance| {
        let walk = program.function::<(&mut Bag,), String>("walk").unwrap();
        assert_eq!(
            instance.call(&walk, (&mut bag(),)).unwrap(),
            "bag [1, 2] aA5 BB5 23111 c 1.5 B5 9"
        );
        let gone = program.function::<(&mut Bag,), i32>("gone").unwrap();
        assert_eq!(kind(instance.call(&gone, (&mut bag(),))), ErrorKind::OutOfRange);
        let (assign, mut bag) = (program.function::<(&mut Bag,), String>("assign").unwrap(), bag());
        assert_eq!(instance.call(&assign, (&mut bag,)).unwrap(), "AA");
        assert_eq!(
            (bag.numbers, &*bag.items[0].name, bag.best, bag.prices.len()),
            (vec![1], "AA", None, 0)
        );
    });
}

#[test]
fn no_address_of_what_may_move_is_kept_or_aliased() {
    assert_refused(
        bind,
        &[
            (
                "void f(Bag &b) { compare(b, b.items[0]); }",
                "could move one argument while it changes another",
            ),
            ("void f(Bag &b) { b.items[0].extend(\"a\"); }", "`const`"),
            ("void f(Bag &b) { const int *p = &b.numbers[0]; }", "has an address"),
            (
                "void g(const Lock &l) {} void f(Bag &b) { g(b.locks[0]); }",
                "can be neither copied nor borrowed",
            ),
            (
                "int f(Bag &b, bool c) { return (c ? b.locks[0] : b.locks[1]).code; }",
                "can be neither copied",
            ),
            (
                "int f(Bag &b) { return b.items[0].weights[b.shake()]; }",
                "this index could move the array",
            ),
            (
                "void f(Bag &b) { auto &n = b.numbers[0]; auto g = [&] { return n; }; }",
                "a lambda cannot refer to `n`",
            ),
            ("void f(Bag &b) { b.numbers.push(1); }", "assign it back"),
            ("void f(Bag &b) { b.locks = {}; }", "cannot assign to this"),
        ],
    );
}
