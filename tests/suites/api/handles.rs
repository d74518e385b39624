//! Handles that scripts keep to the host's objects.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use dsvm::{Engine, ErrorKind, Expose, Instance, State};

use crate::{assert_refused, in_every_tier, kind};

#[derive(Expose)]
struct Player {
    name: String,
    #[dsvm(skip)]
    health: AtomicI32,
}

#[dsvm::methods]
impl Player {
    fn hurt(&self, by: i32) -> i32 {
        self.health.fetch_sub(by, Relaxed) - by
    }
}

type World = Vec<Arc<Player>>;

fn player(name: &str) -> Arc<Player> {
    Arc::new(Player { name: name.into(), health: 100.into() })
}

fn bind(engine: &mut Engine) {
    engine
        .register("find", |world: State<World>, at: usize| {
            world.get(at).map_or(Weak::new(), Arc::downgrade)
        })
        .unwrap();
    engine.register("despawn_all", |mut world: State<World>| world.clear()).unwrap();
    engine.register("name_of", |player: &Player| player.name.clone()).unwrap();
}

const SOURCE: &str = r#"
    Handle<Player> target;
    Map<Handle<Player>, int> hits;
    bool aim(int at) { target = find(at); return target == find(at) && target != find(at + 1); }
    string attack() { hits.entry(target)++; return f"{target->name} {target.hurt(5)} {name_of(target)} {hits[target]}"; }
    bool is_there() { return target; }
    Handle<Player> current() { return target; }
    string outlast() { string_view name = target->name; despawn_all(); return name; }
    void forget() { target = null; hits.clear(); }"#;

#[test]
fn a_handle_works_until_its_object_has_gone() {
    in_every_tier(bind, SOURCE, |program, instance| {
        let aim = program.function::<(i32,), bool>("aim").unwrap();
        let [attack, outlast] =
            ["attack", "outlast"].map(|it| program.function::<(), String>(it).unwrap());
        let is_there = program.function::<(), bool>("is_there").unwrap();
        let current = program.function::<(), Weak<Player>>("current").unwrap();
        let mut world: World = vec![player("ann"), player("bo")];
        assert!(instance.call_with(&mut world, &aim, (0,)).unwrap());
        instance.collect();
        assert_eq!(instance.call(&attack, ()).unwrap(), "ann 95 ann 1");
        assert_eq!(instance.call(&attack, ()).unwrap(), "ann 90 ann 2");
        assert_eq!(Arc::strong_count(&world[0]), 1);
        assert!(instance.call(&current, ()).unwrap().ptr_eq(&Arc::downgrade(&world[0])));
        assert!(instance.call(&is_there, ()).unwrap());

        // It is lent until the call ends, and no longer.
        assert_eq!(instance.call_with(&mut world, &outlast, ()).unwrap(), "ann");
        assert!(!instance.call(&is_there, ()).unwrap());
        assert_eq!(
            instance.call(&attack, ()).unwrap_err().message(),
            "the handle's object has gone"
        );
        assert!(instance.call(&current, ()).unwrap().upgrade().is_none());

        instance.call(&program.function::<(), ()>("forget").unwrap(), ()).unwrap();
        assert_eq!(kind(instance.call(&attack, ())), ErrorKind::NullPointer);
    });
}

#[test]
fn a_handle_is_kept_over_a_reload_and_let_go_by_a_collection() {
    let mut engine = Engine::new();
    bind(&mut engine);
    let program = engine.compile("a.ds", SOURCE).unwrap();
    let (mut instance, mut world) = (Instance::new(&program).unwrap(), vec![player("ann")]);
    instance
        .call_with(&mut world, &program.function::<(i32,), bool>("aim").unwrap(), (0,))
        .unwrap();
    program.reload(&engine, "a.ds", &format!("int added; {SOURCE}")).unwrap();
    let attack = program.function::<(), String>("attack").unwrap();
    assert_eq!(instance.call(&attack, ()).unwrap(), "ann 95 ann 1");
    assert_eq!(Arc::weak_count(&world[0]), 1);
    instance.call(&program.function::<(), ()>("forget").unwrap(), ()).unwrap();
    instance.collect();
    assert_eq!(Arc::weak_count(&world[0]), 0);
}

#[test]
fn a_handle_is_not_followed_as_another_type_of_the_same_name() {
    #[derive(Expose)]
    #[dsvm(name = "Player")]
    struct Other {
        name: u64,
    }
    let (mut engine, mut other) = (Engine::new(), Engine::new());
    bind(&mut engine);
    other.expose::<Other>().unwrap();
    let program =
        engine.compile("a.ds", "Handle<Player> p; long f() { p = find(0); return 0; }").unwrap();
    let (f, mut instance) =
        (program.function::<(), i64>("f").unwrap(), Instance::new(&program).unwrap());
    let mut world = vec![player("ann")];
    instance.call_with(&mut world, &f, ()).unwrap();
    program.reload(&other, "a.ds", "Handle<Player> p; long f() { return p->name; }").unwrap();
    assert_eq!(
        instance.call(&f, ()).unwrap_err().message(),
        "the handle is to another type of object"
    );
}

#[test]
fn a_script_neither_forges_a_handle_nor_writes_through_one() {
    assert_refused(
        bind,
        &[
            ("Handle<Player> f(const Player *p) { return p; }", "only the host makes a `Handle`"),
            ("struct Own {int x;}; Handle<Own> h;", "a `Handle` is to a struct of the host's"),
            ("void f(Handle<Player> h) { Player *p = h; }", "`const`"),
            (
                "template <typename T> Ref<T> g(Ref<T> h) { return new T; } void f() { g(find(0)); }",
                "belongs to the host",
            ),
        ],
    );
}
