//! dsvm, with its default settings.

use dsvm::{Engine, Function, Instance, Program};

use crate::item::Item;
use crate::peer::Peer;

const SCRIPT: &str = "
    int add(int a, int b) { return a + b; }
    int call_host(int count) {
        int value = 0;
        for (int i = 0; i < count; i++) value = step(value);
        return value;
    }
    double score(const Item *i) {
        if (i->stock == 0) return 0.0;
        double appeal = i->clicks / (i->views + 1.0) + 0.2 * i->rating - 0.01 * i->age;
        double score = appeal * i->price * i->margin;
        return i->category == 3 ? 1.5 * score : score;
    }";

pub fn program() -> Program {
    let mut engine = Engine::new();
    engine.expose::<Item>().unwrap().register("step", crate::peer::step).unwrap();
    engine.compile("calls.ds", SCRIPT).unwrap()
}

pub struct Dsvm {
    instance: Instance,
    add: Function<(i32, i32), i32>,
    call_host: Function<(i32,), i32>,
    score: Function<(&'static Item,), f64>,
}

impl Dsvm {
    pub fn on(program: &Program) -> Dsvm {
        Dsvm {
            instance: Instance::new(program).unwrap(),
            add: program.function("add").unwrap(),
            call_host: program.function("call_host").unwrap(),
            score: program.function("score").unwrap(),
        }
    }
}

impl Peer for Dsvm {
    const NAME: &str = "dsvm";

    fn new() -> Dsvm {
        Dsvm::on(&program())
    }

    #[inline]
    fn add(&mut self, a: i32, b: i32) -> i32 {
        self.instance.call(&self.add, (a, b)).unwrap()
    }

    fn call_host(&mut self, count: i32) -> i32 {
        self.instance.call(&self.call_host, (count,)).unwrap()
    }

    #[inline]
    fn score(&mut self, item: &Item) -> f64 {
        self.instance.call(&self.score, (item,)).unwrap()
    }
}
