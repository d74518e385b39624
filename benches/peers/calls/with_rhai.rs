//! Rhai. An item is copied in, and its fields are read through getters.

use rhai::{AST, Engine, FuncArgs, Scope};

use crate::item::Item;
use crate::peer::Peer;

const SCRIPT: &str = "
    fn add(a, b) { a + b }
    fn call_host(count) {
        let value = 0;
        for i in 0..count { value = step(value); }
        value
    }
    fn score(i) {
        if i.stock == 0 { return 0.0; }
        let appeal = i.clicks / (i.views + 1.0) + 0.2 * i.rating - 0.01 * i.age;
        let total = appeal * i.price * i.margin;
        if i.category == 3 { 1.5 * total } else { total }
    }";

pub struct Rhai {
    engine: Engine,
    script: AST,
    scope: Scope<'static>,
}

impl Rhai {
    fn call<R: Clone + 'static>(&mut self, name: &str, arguments: impl FuncArgs) -> R {
        self.engine.call_fn(&mut self.scope, &self.script, name, arguments).unwrap()
    }
}

impl Peer for Rhai {
    const NAME: &str = "rhai";

    fn new() -> Rhai {
        let mut engine = Engine::new();
        engine
            .register_fn("step", |value: i64| i64::from(crate::peer::step(value as i32)))
            .register_get("clicks", |item: &mut Item| item.clicks)
            .register_get("views", |item: &mut Item| item.views)
            .register_get("price", |item: &mut Item| item.price)
            .register_get("rating", |item: &mut Item| item.rating)
            .register_get("age", |item: &mut Item| item.age)
            .register_get("margin", |item: &mut Item| item.margin)
            .register_get("stock", |item: &mut Item| i64::from(item.stock))
            .register_get("category", |item: &mut Item| i64::from(item.category));
        Rhai { script: engine.compile(SCRIPT).unwrap(), engine, scope: Scope::new() }
    }

    fn add(&mut self, a: i32, b: i32) -> i32 {
        self.call::<i64>("add", (i64::from(a), i64::from(b))) as i32
    }

    fn call_host(&mut self, count: i32) -> i32 {
        self.call::<i64>("call_host", (i64::from(count),)) as i32
    }

    fn score(&mut self, item: &Item) -> f64 {
        self.call("score", (*item,))
    }
}
