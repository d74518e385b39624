//! Names, as a host sees them.

use std::time::Duration;

use dsvm::{Engine, ErrorKind, Expose, Instance};

#[derive(Expose)]
#[repr(C)]
struct Order {
    total: f64,
}

#[test]
fn a_host_finds_an_overload_by_its_type_and_lends_to_a_reference() {
    let source = "
        namespace fraud {
            enum class Risk { Low, High };
            Risk check(const Order &order) { return order.total > 100 ? Risk::High : Risk::Low; }
            int check(int count) { return -count; }
            void discount(Order &order) { order.total /= 2; }
        }";
    let program = Engine::new().expose::<Order>().unwrap().compile("a.ds", source).unwrap();
    let (mut instance, mut order) = (Instance::new(&program).unwrap(), Order { total: 150.0 });
    let of_order = program.function::<(&Order,), i32>("fraud::check").unwrap();
    let of_count = program.function::<(i32,), i32>("fraud::check").unwrap();
    let discount = program.function::<(&mut Order,), ()>("fraud::discount").unwrap();
    assert_eq!(instance.call(&of_order, (&order,)).unwrap(), 1);
    instance.call(&discount, (&mut order,)).unwrap();
    assert_eq!(instance.call(&of_order, (&order,)).unwrap(), 0);
    assert_eq!(instance.call(&of_count, (3,)).unwrap(), -3);
    let error = program.function::<(f32,), i32>("fraud::check").unwrap_err().to_string();
    assert!(error.contains("Risk(const Order*) or int(int)"), "{error}");
}

#[test]
fn no_reference_drops_the_const_of_what_the_host_lends() {
    #[derive(Expose)]
    #[repr(C)]
    struct Account {
        balance: i32,
        name: String,
    }
    let mut engine = Engine::new();
    engine.expose::<Account>().unwrap();
    let values = [
        "account",
        "(0, account)",
        "true ? account : account",
        "n ? account : account",
        "(n, account).balance",
    ];
    for (value, is_whole) in values.into_iter().zip([true, true, true, true, false]) {
        let change = if is_whole { "it.balance = 1" } else { "it = 1" };
        for statement in [
            format!("auto &&it = {value}; {change};"),
            format!("[](auto &&it) {{ {change}; }}({value});"),
        ] {
            let source = format!("void f(const Account &account, int n) {{ {statement} }}");
            let errors =
                engine.compile("a.ds", &source).err().map(|it| it.to_string()).unwrap_or_default();
            assert!(
                errors.contains("is `const`") || errors.contains("belongs to the host"),
                "{statement}: {errors}"
            );
        }
    }
}

#[test]
fn an_initialiser_may_call_the_host_and_runs_under_the_limits() {
    let mut engine = Engine::new();
    engine.register("setting", |name: &str| name.len() as i32).unwrap();
    engine.set_timeout(Duration::from_millis(200)).set_memory_limit(1 << 20);
    let program =
        engine.compile("a.ds", r#"const int N = setting("four"); int f() { return N; }"#).unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    assert_eq!(Instance::new(&program).unwrap().call(&f, ()).unwrap(), 4);

    let cases = [
        ("for (;;) {}", ErrorKind::Timeout),
        ("return len(\"a\".repeat(1 << 22));", ErrorKind::OutOfMemory),
        ("throw \"no\";", ErrorKind::Thrown),
    ];
    for (body, kind) in cases {
        let source = format!("int f() {{ {body} }} int n = f();");
        let failing = engine.compile("a.ds", &source).unwrap();
        assert_eq!(Instance::new(&failing).err().map(|error| error.kind()), Some(kind));
        assert!(program.reload(&engine, "a.ds", &source).is_err());
    }
}
