//! The system refuses memory, protection or a thread, at each place where dsvm asks.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_void};
use std::time::{Duration, Instant};

use dsvm::{Engine, ErrorKind, Instance, JitMode, RuntimeError, Tier};

use crate::{SUMS, sum};

thread_local! {
    /// How many requests of this thread are granted before one is refused.
    static GRANTED: Cell<Option<usize>> = const { Cell::new(None) };
    static REFUSES_CODE: Cell<bool> = const { Cell::new(false) };
}

fn ask(protection: c_int, system: impl FnOnce() -> c_long) -> c_long {
    let is_due = GRANTED.replace(GRANTED.get().and_then(|left| left.checked_sub(1))) == Some(0);
    if !(is_due || REFUSES_CODE.get() && protection & libc::PROT_EXEC != 0) {
        return system();
    }
    // SAFETY: the C library gives each thread its own `errno`.
    unsafe { *libc::__errno_location() = libc::ENOMEM };
    -1
}

// The C library's own allocator does not come through these.

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    at: usize,
    length: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> c_long {
    // SAFETY: the caller's request goes to the system as it is.
    ask(protection, || unsafe {
        libc::syscall(libc::SYS_mmap, at, length, protection, flags, file, offset)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    at: usize,
    length: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: i64,
) -> c_long {
    // SAFETY: on this system the two are one.
    unsafe { mmap(at, length, protection, flags, file, offset) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mprotect(at: usize, length: usize, protection: c_int) -> c_int {
    // SAFETY: as in `mmap`.
    ask(protection, || unsafe { libc::syscall(libc::SYS_mprotect, at, length, protection) })
        as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: usize,
    attributes: usize,
    start: usize,
    argument: usize,
) -> c_int {
    type Create = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;
    // SAFETY: the next definition of the name is the C library's, which takes the same.
    let create = || unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"pthread_create".as_ptr());
        std::mem::transmute::<*mut c_void, Create>(next)(thread, attributes, start, argument).into()
    };
    match ask(libc::PROT_EXEC, create) {
        -1 => libc::EAGAIN,
        status => status as c_int,
    }
}

#[test]
fn where_code_cannot_be_mapped_the_interpreter_serves() {
    REFUSES_CODE.set(true);
    for mut engine in
        [dsvm_tests::tiers::Tier::Compiled, dsvm_tests::tiers::Tier::Mixed].map(|it| it.engine())
    {
        let (sender, events) = std::sync::mpsc::channel();
        engine.on_tier_event(move |event| _ = sender.send(event.to_string()));
        let program = engine.compile("a.ds", SUMS).unwrap();
        let mut instance = Instance::new(&program).unwrap();
        assert!((0..300).all(|_| sum(&program, &mut instance) == Tier::Interpreter));
        assert!(events.recv().unwrap().contains("cannot map executable memory"));
    }
}

#[test]
fn any_one_refusal_is_an_error_or_costs_speed_and_the_next_try_works() {
    let mut refused_places = 0;
    for (mode, granted) in [JitMode::Auto, JitMode::Eager]
        .into_iter()
        .flat_map(|mode| (0..40).map(move |at| (mode, at)))
    {
        GRANTED.set(Some(granted));
        let mut engine = Engine::new();
        let program = engine.set_jit(mode).compile("a.ds", SUMS);
        let program = program.or_else(|_| engine.compile("a.ds", SUMS)).unwrap();
        let function = program.function::<(i32,), i64>("sum").unwrap();
        let mut instance = at_second_try(|| Instance::new(&program));
        for _ in 0..2 {
            for _ in 0..30 {
                let total = at_second_try(|| {
                    instance.set_deadline(Instant::now() + Duration::from_secs(3600));
                    instance.call(&function, (100,))
                });
                assert_eq!(total, 5050);
            }
            program
                .reload(&engine, "a.ds", SUMS)
                .or_else(|_| program.reload(&engine, "a.ds", SUMS))
                .unwrap();
        }
        refused_places += usize::from(GRANTED.take().is_none());
    }
    assert!((20..80).contains(&refused_places), "{refused_places}");
}

fn at_second_try<T>(mut attempt: impl FnMut() -> Result<T, RuntimeError>) -> T {
    attempt().unwrap_or_else(|error| {
        assert!([ErrorKind::OutOfMemory, ErrorKind::Timeout].contains(&error.kind()), "{error}");
        attempt().unwrap()
    })
}
