//! A host's enums are types of their own.

use dsvm::{Engine, ErrorKind, Expose, Instance, Interface};
use dsvm_tests::tiers::{CompileFor, Tier};

#[derive(Clone, Copy, Debug, Expose, PartialEq)]
#[repr(C)]
enum Verdict {
    Allow,
    Review,
    Deny,
    Unknown,
}

#[derive(Clone, Copy, Debug, Expose, PartialEq)]
#[repr(u8)]
enum Risk {
    Low,
    High,
    Unknown,
}

#[derive(Expose)]
#[repr(C)]
struct Case {
    risk: Risk,
    verdict: Verdict,
}

fn with_enums(mut engine: Engine) -> Engine {
    engine.expose::<Case>().unwrap().register("weight", |risk: Risk| risk as i32 * 10).unwrap();
    engine
}

#[test]
fn mixing_them_up_is_a_type_error() {
    let refusals = [
        ("Verdict f() { Risk r = Unknown; return r; }", "expected `Verdict`, found `Risk`"),
        ("Verdict f(int score) { return score > 60; }", "expected `Verdict`, found `bool`"),
        ("Verdict f(int score) { return score; }", "expected `Verdict`, found `int`"),
        ("Verdict f(bool b) { return b ? Deny : High; }", "expected `Verdict`, found `int`"),
        ("void f(Case *c) { c->verdict = c->risk; }", "expected `Verdict`, found `Risk`"),
        ("void f() { Case c = {Deny, Deny}; }", "expected `Risk`, found `Verdict`"),
        ("void f() { List<Risk> all = {Low, Allow}; }", "expected `Risk`, found `Verdict`"),
        ("int f() { return weight(Deny); }", "expected `Risk`, found `Verdict`"),
        ("bool f(Risk r) { return r == Deny; }", "cannot compare `Risk` with `Verdict`"),
        (
            "void f(Risk r) { switch (r) { case Allow: break; } }",
            "cannot compare `Risk` with `Verdict`",
        ),
        ("int f() { return Unknown; }", "write `Risk::Unknown` or `Verdict::Unknown`"),
        ("Risk f() { return Risk::Deny; }", "`Risk` has no variant `Deny`"),
    ];
    let engine = with_enums(Engine::new());
    let from_text = Interface::parse(&engine.declarations()).unwrap();
    for (source, message) in refusals {
        let errors = engine.compile("test.ds", source).unwrap_err().to_string();
        assert!(errors.contains(message), "{source}: {errors}");
        assert!(from_text.compile("test.ds", source, None).is_err(), "{source}");
    }
    let program = engine.compile("test.ds", "Risk f(Risk r) { return r; }").unwrap();
    assert!(program.function::<(Risk,), Verdict>("f").is_err());
    assert!(program.function::<(Verdict,), Risk>("f").is_err());
    assert!(program.function::<(Risk,), i32>("f").is_ok());
}

#[test]
fn a_shared_name_means_the_variant_of_the_enum_that_is_wanted() {
    let source = "
        Map<Risk, Verdict> USUAL = {{Low, Allow}, {Unknown, Unknown}};
        Verdict judge(Case *c) {
            Case fresh = {Unknown, Unknown};
            auto before = c->risk;
            c->risk = before == Unknown || Unknown == c->verdict ? High : Unknown;
            switch (before) {
            case Unknown: return weight(Unknown) + Verdict::Unknown == 23 ? fresh.verdict : Deny;
            case High: return (Verdict)(before + 1);
            default: return USUAL[before];
            }
        }
        void forge(Case *c, int number) { c->risk = (Risk)number; }";
    for tier in Tier::ALL {
        let program = with_enums(tier.engine()).compile_for(tier, "test.ds", source).unwrap();
        let judge = program.function::<(&mut Case,), Verdict>("judge").unwrap();
        let mut instance = Instance::new(&program).unwrap();
        for (risk, after, verdict) in [
            (Risk::Unknown, Risk::High, Verdict::Unknown),
            (Risk::High, Risk::Unknown, Verdict::Deny),
            (Risk::Low, Risk::Unknown, Verdict::Allow),
        ] {
            let mut case = Case { risk, verdict: Verdict::Review };
            assert_eq!((instance.call(&judge, (&mut case,)).unwrap(), case.risk), (verdict, after));
        }
        let forge = program.function::<(&mut Case, i32), ()>("forge").unwrap();
        let mut case = Case { risk: Risk::High, verdict: Verdict::Review };
        assert_eq!(
            instance.call(&forge, (&mut case, 256)).unwrap_err().kind(),
            ErrorKind::OutOfRange
        );
        tier.assert_ran(&instance);
    }
}
