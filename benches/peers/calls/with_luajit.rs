//! LuaJIT through mlua. It reads items in place with its FFI.

use mlua::{Function, LightUserData, Lua};

use crate::item::Item;
use crate::peer::Peer;

const SCRIPT: &str = r#"
    local ffi = require("ffi")
    ffi.cdef("typedef struct { double clicks, views, price, rating, age, margin; int stock, category; } Item;")
    local pointer, step = ffi.typeof("const Item *"), step
    function add(a, b) return a + b end
    function call_host(count)
        local value = 0
        for _ = 1, count do value = step(value) end
        return value
    end
    function score(address)
        local i = ffi.cast(pointer, address)
        if i.stock == 0 then return 0.0 end
        local appeal = i.clicks / (i.views + 1.0) + 0.2 * i.rating - 0.01 * i.age
        local total = appeal * i.price * i.margin
        if i.category == 3 then return 1.5 * total else return total end
    end"#;

pub struct LuaJit {
    add: Function,
    call_host: Function,
    score: Function,
    _lua: Lua,
}

impl Peer for LuaJit {
    const NAME: &str = "luajit";

    fn new() -> LuaJit {
        // SAFETY: the script above uses the FFI only to read the item that `score` lends it.
        let lua = unsafe { Lua::unsafe_new() };
        let step = lua.create_function(|_, value: i32| Ok(crate::peer::step(value))).unwrap();
        lua.globals().set("step", step).unwrap();
        lua.load(SCRIPT).exec().unwrap();
        let [add, call_host, score] =
            ["add", "call_host", "score"].map(|name| lua.globals().get(name).unwrap());
        LuaJit { add, call_host, score, _lua: lua }
    }

    fn add(&mut self, a: i32, b: i32) -> i32 {
        self.add.call((a, b)).unwrap()
    }

    fn call_host(&mut self, count: i32) -> i32 {
        self.call_host.call(count).unwrap()
    }

    fn score(&mut self, item: &Item) -> f64 {
        self.score.call(LightUserData((&raw const *item).cast_mut().cast())).unwrap()
    }
}
