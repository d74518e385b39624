//! Roto. It has no borrows, so an item is a copied handle, whose fields are read through methods.

use roto::{FileTree, NoCtx, Runtime, TypedFunc, Val, library};

use crate::item::Item;
use crate::peer::Peer;

const SCRIPT: &str = "
    fn add(a: i32, b: i32) -> i32 { a + b }
    fn call_host(count: i32) -> i32 {
        let value = 0;
        let i = 0;
        while i < count { value = step(value); i = i + 1; }
        value
    }
    fn score(i: Item) -> f64 {
        if i.stock() == 0 { return 0.0; }
        let appeal = i.clicks() / (i.views() + 1.0) + 0.2 * i.rating() - 0.01 * i.age();
        let total = appeal * i.price() * i.margin();
        if i.category() == 3 { 1.5 * total } else { total }
    }";

/// An item's address, which spares Roto a copy of the struct for each field that it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Handle(usize);

impl Handle {
    fn item(&self) -> &Item {
        // SAFETY: `score` lends the item for the call, and the script does not keep the handle.
        unsafe { &*(self.0 as *const Item) }
    }
}

pub struct Roto {
    add: TypedFunc<NoCtx, fn(i32, i32) -> i32>,
    call_host: TypedFunc<NoCtx, fn(i32) -> i32>,
    score: TypedFunc<NoCtx, fn(Val<Handle>) -> f64>,
}

impl Peer for Roto {
    const NAME: &str = "roto";

    fn new() -> Roto {
        let bindings = library! {
            #[copy] type Item = Val<Handle>;

            fn step(value: i32) -> i32 { crate::peer::step(value) }

            impl Val<Handle> {
                fn clicks(handle: Val<Handle>) -> f64 { handle.item().clicks }
                fn views(handle: Val<Handle>) -> f64 { handle.item().views }
                fn price(handle: Val<Handle>) -> f64 { handle.item().price }
                fn rating(handle: Val<Handle>) -> f64 { handle.item().rating }
                fn age(handle: Val<Handle>) -> f64 { handle.item().age }
                fn margin(handle: Val<Handle>) -> f64 { handle.item().margin }
                fn stock(handle: Val<Handle>) -> i32 { handle.item().stock }
                fn category(handle: Val<Handle>) -> i32 { handle.item().category }
            }
        };
        let runtime = Runtime::from_lib(bindings).unwrap();
        let package = FileTree::test_file("calls.roto", SCRIPT, 0).compile(&runtime);
        let mut package = package.unwrap_or_else(|report| panic!("{report}"));
        Roto {
            add: package.get_function("add").unwrap(),
            call_host: package.get_function("call_host").unwrap(),
            score: package.get_function("score").unwrap(),
        }
    }

    #[inline]
    fn add(&mut self, a: i32, b: i32) -> i32 {
        self.add.call(a, b)
    }

    fn call_host(&mut self, count: i32) -> i32 {
        self.call_host.call(count)
    }

    #[inline]
    fn score(&mut self, item: &Item) -> f64 {
        self.score.call(Val(Handle(&raw const *item as usize)))
    }
}
