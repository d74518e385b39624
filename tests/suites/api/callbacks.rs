//! A script's function values, in the host's hands.

use dsvm::{Callback, Caller, Engine, ErrorKind, Expose, Instance, Program, ReloadError, State};

use crate::{in_every_tier, kind};

#[derive(Expose)]
struct Hit {
    damage: i32,
    weapon: String,
}

type Handler = Callback<(&'static mut Hit, i32), Vec<String>>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

fn bind(engine: &mut Engine) {
    engine.register("on_hit", |mut all: State<Vec<Handler>>, it: Handler| all.push(it)).unwrap();
    let twice = |mut caller: Caller, f: Callback<(i32,), i32>, x: i32| -> Result<i32, Failure> {
        let once = caller.invoke(&f, (x,))?;
        Ok(caller.invoke(&f, (once,))?)
    };
    engine.register("twice", twice).unwrap();
}

const SOURCE: &str = r#"
    void start(int armour) {
        List<string> log = {f"armour {armour}"};
        on_hit([=](Hit &hit, int round) { hit.damage -= armour; log.push(hit.weapon + string(round)); return log; });
    }
    function<string(string_view)> greeter(string greeting) { return [=](string_view name) { return greeting + name; }; }
    int nested(int step) { return twice([=](int x) { return twice([=](int y) { return y + step; }, x); }, 0); }
    void empty() { on_hit(null); }
    void heavy() { List<long> big; big.resize(1 << 18); on_hit([=](Hit &, int) { return List<string>{string(len(big))}; }); }"#;

fn started(program: &Program, instance: &mut Instance, name: &str) -> Handler {
    let mut all = Vec::<Handler>::new();
    match program.function::<(i32,), ()>(name) {
        Ok(start) => instance.call_with(&mut all, &start, (3,)),
        Err(_) => instance.call_with(&mut all, &program.function::<(), ()>(name).unwrap(), ()),
    }
    .unwrap();
    all.pop().unwrap()
}

fn hit(instance: &mut Instance, handler: &Handler) -> Result<(i32, String), dsvm::RuntimeError> {
    let mut hit = Hit { damage: 10, weapon: "axe".into() };
    let log = instance.invoke(handler, (&mut hit, 1))?;
    Ok((hit.damage, log.join(",")))
}

fn compiled() -> (Engine, Program) {
    let mut engine = Engine::new();
    bind(&mut engine);
    let program = engine.compile("a.ds", SOURCE).unwrap();
    (engine, program)
}

#[test]
fn a_held_function_keeps_what_it_captured() {
    in_every_tier(bind, SOURCE, |program, instance| {
        let handler = started(program, instance, "start");
        instance.collect();
        assert_eq!(hit(instance, &handler).unwrap(), (7, "armour 3,axe1".into()));
        assert_eq!(hit(instance, &handler.clone()).unwrap().1, "armour 3,axe1,axe1");

        let greeter = program.function::<(&str,), Callback<(&str,), String>>("greeter").unwrap();
        let [hello, bye] = ["hello ", "bye "].map(|it| instance.call(&greeter, (it,)).unwrap());
        assert_eq!(instance.invoke(&hello, ("you",)).unwrap(), "hello you");
        assert_eq!(instance.invoke(&bye, ("you",)).unwrap(), "bye you");

        assert_eq!(
            instance.call(&program.function::<(i32,), i32>("nested").unwrap(), (5,)).unwrap(),
            20
        );
        let empty = program.function::<(), ()>("empty").unwrap();
        assert_eq!(
            kind(instance.call_with(&mut Vec::<Handler>::new(), &empty, ())),
            ErrorKind::NullPointer
        );
    });
}

#[test]
fn it_works_only_in_its_own_instance_and_not_after_a_reset() {
    let (_, program) = compiled();
    let [mut own, mut other] = [(); 2].map(|()| Instance::new(&program).unwrap());
    let (handler, _others) =
        (started(&program, &mut own, "start"), started(&program, &mut other, "start"));
    assert_eq!(kind(hit(&mut other, &handler)), ErrorKind::Misuse);
    own.reset().unwrap();
    let later = started(&program, &mut own, "start");
    assert_eq!(kind(hit(&mut own, &handler)), ErrorKind::Misuse);
    drop(handler);
    own.collect();
    assert_eq!(hit(&mut own, &later).unwrap().0, 7);
    drop((own, program));
    drop(later);
}

#[test]
fn dropping_it_on_any_thread_frees_what_it_captured() {
    let (_, program) = compiled();
    let mut instance = Instance::new(&program).unwrap();
    let handler = started(&program, &mut instance, "heavy");
    instance.collect();
    assert!(instance.memory_in_use() > 2 << 20);
    std::thread::spawn(move || drop(handler)).join().unwrap();
    instance.collect();
    assert!(instance.memory_in_use() < 1 << 20, "{}", instance.memory_in_use());
}

#[test]
fn it_runs_the_new_code_after_a_reload_which_cannot_drop_it() {
    let (mut engine, program) = compiled();
    let mut instance = Instance::new(&program).unwrap();
    let handler = started(&program, &mut instance, "start");
    program.reload(&engine, "a.ds", &SOURCE.replace("-= armour", "-= 2 * armour")).unwrap();
    assert_eq!(hit(&mut instance, &handler).unwrap(), (4, "armour 3,axe1".into()));

    let without = SOURCE.replace("on_hit([=](Hit &hit, int round)", "([=](Hit &hit, int round)");
    assert!(matches!(program.reload(&engine, "a.ds", &without), Err(ReloadError::State(_))));
    assert_eq!(hit(&mut instance, &handler).unwrap().0, 4);
    program.reload(engine.allow_state_reset(), "a.ds", &without).unwrap();
    assert_eq!(
        hit(&mut instance, &handler).unwrap_err().message(),
        "a reload has dropped this function"
    );
}

#[test]
fn a_lambda_that_the_host_does_not_hold_does_not_hold_up_a_reload() {
    let (engine, program) = compiled();
    let mut instance = Instance::new(&program).unwrap();
    drop(started(&program, &mut instance, "start"));
    program.reload(&engine, "a.ds", "int f() { return 1; } void g() { on_hit(null); }").unwrap();
    assert_eq!(program.last_reload().to_string(), "");
    assert_eq!(instance.call(&program.function::<(), i32>("f").unwrap(), ()).unwrap(), 1);
}
