use std::error::Error;
use std::hint::black_box;
use std::num::TryFromIntError;
use std::panic::{self, AssertUnwindSafe};

use dsvm::{BindingError, Engine, ErrorKind, Files, Instance};
use dsvm_tests::tiers::{self, CompileFor, Tier};

fn assert_prints(register: impl Fn(&mut Engine), source: &str, expected: &str) {
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        register(&mut engine);
        let outcome = tiers::run_with(engine, "test.ds", source, tier).unwrap();
        assert_eq!(outcome.transcript(), format!("{expected}\n=> Ok(0)"), "in {tier:?}");
    }
}

#[test]
fn every_scalar_type_crosses_both_ways() {
    let register = |engine: &mut Engine| {
        engine.register("flip", |b: bool| !b).unwrap();
        engine.register("bytes", |a: i8, b: u8| a.wrapping_add_unsigned(b)).unwrap();
        engine.register("halves", |a: i16, b: u16| b.wrapping_add_signed(a)).unwrap();
        engine.register("words", |a: i32, b: u32| b.wrapping_add_signed(a)).unwrap();
        engine.register("longs", |a: i64, b: u64| b.wrapping_add_signed(a)).unwrap();
        engine.register("narrow", |a: f32, b: f64| a + b as f32).unwrap();
        engine.register("minus", |a: i32| -a).unwrap();
        engine.register("nothing", || ()).unwrap();
    };
    let source = "int main() {
        int cells[3] = {7, 8, 9};
        for (int i = 0; i < 3; i++) nothing();
        print(flip(false), bytes(-100, 2) + 0, halves(-1, 0), words(-1, 0), longs(-1, 0), narrow(0.5f, 1));
        print(minus(1) + 0L, cells[minus(-2)]);
    }";
    assert_prints(register, source, "true -98 65535 4294967295 18446744073709551615 1.5\n-1 9");
}

#[test]
fn text_crosses_both_ways_wherever_it_stands_among_the_arguments() {
    let register = |engine: &mut Engine| {
        engine.register("shout", |text: &str| text.to_uppercase()).unwrap();
        engine
            .register("words", |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>())
            .unwrap();
        engine
            .register("split", |a: i32, b: i32, c: i32, d: &str, e: &str| {
                format!("{a}{b}{c}{d}{e}")
            })
            .unwrap();
        engine
            .register("spilt", |a: &str, b: &str, c: &str, d: i32| format!("{a}{b}{c}{d}"))
            .unwrap();
        engine.stress_the_collector();
    };
    let source = r#"int main() {
        try { shout("\xff"); } catch (string e) { printf("%.25s: ", e); }
        print(words(shout("a b" + string(1))).join("-"), split(1, 2, 3, "d", "e"), spilt("a", "", "c", -4));
    }"#;
    assert_prints(register, source, "the host takes only UTF-8: A-B1 123de ac-4");
}

#[test]
fn eighteen_arguments_reach_the_stack() {
    #[rustfmt::skip]
    let weigh = |a: i32, b: f64, c: i64, d: f64, e: i32, f: f64, g: i32, h: f64, i: i32,
                 j: f64, k: i32, l: f64, m: i32, n: f64, o: i32, p: f64, q: i32, r: f64| {
        let all = [a.into(), b, c as f64, d, e.into(), f, g.into(), h, i.into(),
                   j, k.into(), l, m.into(), n, o.into(), p, q.into(), r];
        (1..).zip(all).map(|(position, value)| f64::from(position) * value).sum::<f64>()
    };
    let source = "int main() {
        double sum;
        for (int i = 0; i < 3; i++) sum = weigh(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18);
        print(sum);
    }";
    assert_prints(|engine| _ = engine.register("weigh", weigh).unwrap(), source, "2109.0");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn values_survive_a_call_that_overwrites_every_scratch_register() {
    fn scribble() {
        // SAFETY: it writes only the registers that it declares, which any call may.
        unsafe {
            std::arch::asm!(
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "pcmpeqd xmm\\n, xmm\\n",
                ".endr",
                ".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11",
                "mov \\r, -1",
                ".endr",
                clobber_abi("C"),
            );
        }
    }
    let each = |piece: fn(usize) -> String| (1..=12).map(piece).collect::<String>();
    let source = format!(
        "int one = 1; int main() {{ {} for (int i = 0; i < 3; i++) {{ {} scribble(); }} print(0 {}); }}",
        each(|n| format!("double d{n} = one * {n}.5; long n{n} = one * {n};")),
        each(|n| format!("d{n} += 1; n{n}++;")),
        each(|n| format!("+ d{n} + n{n}")),
    );
    assert_prints(|engine| _ = engine.register("scribble", scribble).unwrap(), &source, "234.0");
}

#[test]
fn errors_and_panics_pass_through_script_frames() {
    let source = "int inner(int n) { return narrow(n) + boom(n); }
                  int outer(int n) { int s; for (int i = 0; i < 9; i++) s += inner(i < 8 ? 1 : n); return s; }
                  int careful(int n) { try { return outer(n); } catch (string e) { return -len(e); } }";
    for tier in Tier::ALL {
        let mut engine = tier.engine();
        engine.register("narrow", |n: i32| u8::try_from(n)).unwrap();
        engine
            .register("boom", |n: i32| if n == 13 { panic::resume_unwind(Box::new(n)) } else { 0 })
            .unwrap();
        let program = engine.compile_for(tier, "test.ds", source).unwrap();
        let outer = program.function::<(i32,), i32>("outer").unwrap();
        let mut instance = Instance::new(&program).unwrap();

        let error = instance.call(&outer, (300,)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Host);
        assert!(error.source().unwrap().is::<TryFromIntError>());
        let stack: Vec<_> =
            error.stack().iter().map(|frame| (&*frame.function, frame.line)).collect();
        assert_eq!(stack, [("inner", 1), ("outer", 2)]);

        let careful = program.function::<(i32,), i32>("careful").unwrap();
        assert_eq!(instance.call(&careful, (300,)).unwrap(), -(error.message().len() as i32));
        let payload =
            panic::catch_unwind(AssertUnwindSafe(|| instance.call(&careful, (13,)))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&13));
        assert_eq!(instance.call(&outer, (2,)).unwrap(), 10);
        tier.assert_ran(&instance);
    }
}

#[test]
fn endless_recursion_through_a_hungry_host_function_is_an_error() {
    crate::on_small_thread(|| {
        for tier in Tier::ALL {
            let mut engine = tier.engine();
            engine.set_stack_limit(1 << 20);
            engine.register("hungry", |n: i32| black_box([n; 4096])[77]).unwrap();
            let source = "int down(int n) { return hungry(n) + down(n + 1); } int main() { return down(0); }";
            let outcome = tiers::run_with(engine, "test.ds", source, tier).unwrap();
            assert_eq!(outcome.result.unwrap_err().kind(), ErrorKind::StackOverflow);
        }
    });
}

#[test]
fn a_script_reaches_only_what_is_registered() {
    let errors = Engine::new().compile("test.ds", "void f() { print(1); }").unwrap_err();
    assert!(errors.to_string().contains("does not let scripts write output"), "{errors}");

    let mut engine = Engine::new();
    let import = |engine: &Engine| {
        engine.compile("language/test.ds", "import \"../Cargo.toml\";").unwrap_err().to_string()
    };
    assert!(import(&engine).contains("does not let scripts import"));
    assert!(
        import(engine.set_resolver(Files::under("language").unwrap()))
            .contains("it is outside the directory")
    );
    assert_eq!(
        engine.register("while", || 1).unwrap_err(),
        BindingError::InvalidName("while".into())
    );
    assert_eq!(engine.register("a b", || 1).unwrap_err(), BindingError::InvalidName("a b".into()));
}

#[test]
fn a_handle_is_for_one_type_and_one_program() {
    let compile = || {
        Engine::new().compile("test.ds", "int first(int v[]) { return v[0]; } void f() {}").unwrap()
    };
    let (program, other) = (compile(), compile());
    let error = program.function::<(i64, i32), i32>("first").unwrap_err();
    assert_eq!(
        error.to_string(),
        "`first` is `int(span<int>)` in the script, not `int(long, int)`"
    );
    let foreign = other.function::<(), ()>("f").unwrap();
    assert_eq!(
        Instance::new(&program).unwrap().call(&foreign, ()).unwrap_err().kind(),
        ErrorKind::Misuse
    );
}

#[test]
fn a_host_function_has_the_same_stack_in_every_tier_and_at_any_depth() {
    let source = "int down(int n) { return n > 0 ? down(n - 1) + 1 : work(); }";
    crate::on_small_thread(|| {
        for tier in Tier::ALL {
            let mut engine = tier.engine();
            engine
                .register("work", || i32::from(std::hint::black_box(&mut [1_u8; 7 << 20])[0]))
                .unwrap();
            let program = engine.compile_for(tier, "test.ds", source).unwrap();
            let down = program.function::<(i32,), i32>("down").unwrap();
            let mut instance = Instance::new(&program).unwrap();
            for depth in [0, 0, 0, 3000, 200_000] {
                assert_eq!(instance.call(&down, (depth,)).unwrap(), depth + 1);
            }
            tier.assert_ran(&instance);
        }
    });
}
