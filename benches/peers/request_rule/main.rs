//! The example's rule on a service's own types, from the request to the decision, in each engine.

#[path = "../../../examples/request_rule/model.rs"]
mod model;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use dsvm::{Engine, Instance, Program};
use mlua::serde::SerializeOptions;
use mlua::{Lua, LuaSerdeExt};
use rhai::serde::{from_dynamic, to_dynamic};

use crate::model::{Decision, Request, geo};

type Rule = Box<dyn FnMut(&Request) -> Decision>;

fn program() -> Program {
    let mut engine = Engine::new();
    engine.expose::<Request>().unwrap().expose::<Decision>().unwrap().register("geo", geo).unwrap();
    engine.compile("rule.ds", include_str!("../../../examples/request_rule/rule.ds")).unwrap()
}

/// `between` is done to the instance after each request.
fn with_dsvm(between: fn(&Program, &mut Instance)) -> Rule {
    let program = program();
    let decide = program.function::<(&Request,), Decision>("decide").unwrap();
    let mut instance = Instance::new(&program).unwrap();
    Box::new(move |request| {
        let decision = instance.call(&decide, (request,)).unwrap();
        between(&program, &mut instance);
        decision
    })
}

fn with_luajit() -> Rule {
    let (lua, options) = (Lua::new(), SerializeOptions::new().serialize_none_to_null(false));
    let geo = move |lua: &Lua, ip: mlua::BorrowedStr| lua.to_value_with(&geo(&ip), options);
    lua.globals().set("geo", lua.create_function(geo).unwrap()).unwrap();
    let decide: mlua::Function = lua.load(include_str!("rule.lua")).eval().unwrap();
    Box::new(move |request| {
        let request = lua.to_value_with(request, options).unwrap();
        lua.from_value(decide.call(request).unwrap()).unwrap()
    })
}

fn with_rhai() -> Rule {
    let (mut engine, mut scope) = (rhai::Engine::new(), rhai::Scope::new());
    engine.register_fn("geo", |ip: &str| to_dynamic(geo(ip)));
    let script = engine.compile(include_str!("rule.rhai")).unwrap();
    Box::new(move |request| {
        let request = to_dynamic(request).unwrap();
        from_dynamic(&engine.call_fn(&mut scope, &script, "decide", (request,)).unwrap()).unwrap()
    })
}

fn decide(criterion: &mut Criterion) {
    let lines = include_str!("../../../examples/request_rule/requests.jsonl").lines();
    let requests: Vec<Request> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected: Vec<_> = requests.iter().map(with_dsvm(|_, _| {})).collect();
    let rules = [
        ("dsvm", with_dsvm(|_, _| {})),
        ("dsvm_reset", with_dsvm(|_, instance| instance.reset().unwrap())),
        ("dsvm_new", with_dsvm(|program, instance| *instance = Instance::new(program).unwrap())),
        ("luajit", with_luajit()),
        ("rhai", with_rhai()),
    ];
    let mut group = criterion.benchmark_group("request_rule");
    group.throughput(Throughput::Elements(requests.len() as u64));
    for (name, mut rule) in rules {
        assert_eq!(requests.iter().map(&mut rule).collect::<Vec<_>>(), expected, "{name}");
        group.bench_function(name, |bencher| {
            bencher.iter(|| requests.iter().for_each(|request| _ = black_box(rule(request))));
        });
    }
}

criterion_group! {
    name = request_rule;
    config = Criterion::default()
        .sample_size(30)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = decide
}
criterion_main!(request_rule);
