//! The methods and operators of an `impl` block.

use std::ops::{Add, AddAssign, Mul, Neg};

use dsvm::{Engine, ErrorKind, Expose, State};

use crate::{assert_refused, in_every_tier, kind};

#[derive(Expose, Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Vec2 {
    x: f32,
    y: f32,
}

#[dsvm::methods(Add, AddAssign, Mul<f32>, Mul, Neg, PartialEq, PartialOrd)]
impl Vec2 {
    fn new(x: f32, y: f32) -> Self {
        Vec2 { x, y }
    }

    /// How long it is.
    fn length(self) -> f32 {
        self.x.hypot(self.y)
    }

    fn dot(&self, other: &Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    fn swap(&mut self, other: &mut Vec2) {
        std::mem::swap(self, other);
    }

    #[dsvm(name = "operator[]")]
    fn axis(&self, axis: usize) -> Result<f32, &'static str> {
        [self.x, self.y].get(axis).copied().ok_or("no such axis")
    }

    #[dsvm(skip)]
    #[expect(dead_code, reason = "scripts must not see it")]
    fn hidden(&self) -> std::fs::File {
        unreachable!()
    }
}

impl Add for Vec2 {
    type Output = Vec2;

    fn add(self, other: Vec2) -> Vec2 {
        Vec2::new(self.x + other.x, self.y + other.y)
    }
}

impl AddAssign for Vec2 {
    fn add_assign(&mut self, other: Vec2) {
        *self = *self + other;
    }
}

impl Mul<f32> for Vec2 {
    type Output = Vec2;

    fn mul(self, scale: f32) -> Vec2 {
        Vec2::new(self.x * scale, self.y * scale)
    }
}

impl Mul for Vec2 {
    type Output = f32;

    fn mul(self, other: Vec2) -> f32 {
        self.dot(&other)
    }
}

impl Neg for Vec2 {
    type Output = Vec2;

    fn neg(self) -> Vec2 {
        self * -1.0
    }
}

#[derive(Expose, Clone, Copy)]
enum Side {
    Left,
    Right,
}

#[dsvm::methods]
impl Side {
    fn other(&self) -> Side {
        if matches!(self, Side::Left) { Side::Right } else { Side::Left }
    }
}

#[derive(Expose)]
enum Shape {
    Circle(f32),
    Named { name: String },
}

#[dsvm::methods]
impl Shape {
    fn name(&self) -> Option<&str> {
        if let Shape::Named { name } = self { Some(name) } else { None }
    }
}

#[derive(Expose)]
struct Label<'a> {
    text: &'a str,
}

#[dsvm::methods]
impl<'a> Label<'a> {
    fn first_word(&self, mut calls: State<u32>) -> &'a str {
        *calls += 1;
        self.text.split(' ').next().unwrap_or_default()
    }
}

fn bind(engine: &mut Engine) {
    engine.expose::<Vec2>().unwrap().expose::<Side>().unwrap();
    engine.expose::<Shape>().unwrap().expose::<Label>().unwrap();
}

#[test]
fn methods_and_operators_are_called() {
    let source = r#"
        Vec2 moved(Vec2 *p) { *p += Vec2::new(1, 1); return -*p * 2 + Vec2{0.5, 0}; }
        string all(const Label &label) {
            Vec2 a = {3, 4}, b = Vec2::new(1, 0), nan = {0.0f / 0.0f, 0};
            string text = f"{a.length()} {a.dot(b)} {a.dot(&a)} {a * b} {a[1]} {a == b} {a != b} {b < a} {nan <= a}";
            a.swap(b);
            a *= 3;
            List<Vec2> sorted = {b, a, -a};
            sorted.sort();
            Shape named = Shape::Named{"n"};
            return f"{text} {sorted[0].x} {Left.other() == Right} {named.name()} {Shape::Circle{1}.name()} {label.first_word()}";
        }
        float misuse(int how) { Vec2 v; if (how == 0) v.swap(v); return v[2]; }"#;
    in_every_tier(bind, source, |program, instance| {
        let (moved, mut point) =
            (program.function::<(&mut Vec2,), Vec2>("moved").unwrap(), Vec2::new(1.0, 2.0));
        assert_eq!(instance.call(&moved, (&mut point,)).unwrap(), Vec2::new(-3.5, -6.0));
        assert_eq!(point, Vec2::new(2.0, 3.0));
        let (all, mut calls) = (program.function::<(&Label,), String>("all").unwrap(), 0_u32);
        let text = instance.call_with(&mut calls, &all, (&Label { text: "two words" },)).unwrap();
        assert_eq!(
            (&*text, calls),
            ("5.0 3.0 25.0 3.0 4.0 false true true false -3.0 true n nullopt two", 1)
        );
        let misuse = program.function::<(i32,), f32>("misuse").unwrap();
        assert_eq!(
            [0, 1].map(|how| kind(instance.call(&misuse, (how,)))),
            [ErrorKind::Overlap, ErrorKind::Host]
        );
    });
}

#[test]
fn mistakes_name_the_method() {
    assert_refused(
        bind,
        &[
            ("float f(Vec2 v) { return v.lenght(); }", "did you mean `length`?"),
            ("float f(Vec2 v) { return v.length; }", "write `length()`"),
            ("float f(Vec2 v) { return v.dot(); }", "`dot` takes 1 argument, not 0"),
            ("void f(Vec2 v) { v.hidden(); }", "has no method `hidden`"),
            ("void f(const Vec2 &v, Vec2 w) { v.swap(w); }", "`const`"),
            ("void f(const Vec2 &v) { v += v; }", "`const`"),
            ("Vec2 f(Vec2 v) { return v - v; }", "`-` does not apply"),
        ],
    );
}

#[test]
fn a_methods_doc_comment_is_declared() {
    let mut engine = Engine::new();
    bind(&mut engine);
    assert!(engine.declarations().contains("/// How long it is.\nfloat Vec2::length(Vec2);"));
}

#[test]
fn a_type_whose_method_is_refused_leaves_nothing_behind() {
    #[derive(Expose)]
    struct Clash {
        side: Side,
    }

    #[dsvm::methods]
    impl Clash {
        fn good(&self) {}

        #[dsvm(name = "not a name")]
        fn bad(&self) {}
    }
    let mut engine = Engine::new();
    assert!(engine.expose::<Clash>().is_err());
    assert_eq!(engine.declarations(), Engine::new().declarations());
    engine.register("seven", || 7).unwrap();
    let program = engine.compile("a.ds", "int f() { return seven(); }").unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    assert_eq!(dsvm::Instance::new(&program).unwrap().call(&f, ()).unwrap(), 7);
}
