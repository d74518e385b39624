//! For tests: checks each access against the object that it belongs to.
//!
//! Nothing at run time does that otherwise, since the type checker has proved it. This tests that proof.
//! An access must stay within the object that holds its base, and so by induction within the one from
//! which the pointer was first made. The host's memory is taken on trust, and an object on the heap is as
//! large as its size class.

use std::ops::Range;

use crate::interpreter::frame::Frame;
use crate::interpreter::stack::Footprint;
use crate::machine::{Failed, Machine};
use crate::{ErrorKind, RuntimeError};

/// How many calls are searched for the one that holds an address, so that deep recursion stays linear.
const MOST_FRAMES: usize = 64;

/// Begins a failure unless the `bytes` from `base` on lie in one live object.
///
/// # Safety
/// `frame` must be live, and the innermost.
#[cold]
pub unsafe fn check(machine: &Machine, frame: Frame, base: u64, bytes: u64) -> Result<(), Failed> {
    let (start, end) = (base as usize, (base + bytes) as usize);
    // SAFETY: the caller's promise is the same.
    match unsafe { object_at(machine, frame, start) } {
        Some(object) if bytes > 0 && end > object.end => {
            let message = format!(
                "internal error: an access ends {bytes} bytes after an address whose object ends after {}",
                object.end - start
            );
            Err(machine.fail(RuntimeError::new(ErrorKind::Misuse, message)))
        }
        _ => Ok(()),
    }
}

/// The object that holds `address`, if dsvm owns that memory. It is empty if nothing lives there.
unsafe fn object_at(machine: &Machine, frame: Frame, address: usize) -> Option<Range<usize>> {
    let module = &machine.program.module;
    let nothing = address..address;
    let globals = machine.globals.addr();
    if (globals..globals + module.globals_bytes as usize).contains(&address) {
        let after = module.globals.partition_point(|it| globals + it.offset as usize <= address);
        let extents = module.globals[..after].last().map(|global| {
            let start = globals + global.offset as usize;
            start..start + module.outline(global.ty).size as usize
        });
        return Some(extents.filter(|it| it.contains(&address)).unwrap_or(nothing));
    }
    let data = module.data.as_ptr_range();
    if (data.start.addr()..data.end.addr()).contains(&address) {
        return Some(data.start.addr()..data.end.addr());
    }
    let [registers, records] = machine.stack.in_use();
    if (registers.start..frame.record.addr()).contains(&address) {
        return Some(nothing);
    }
    if (frame.record.addr()..records.end).contains(&address) {
        // SAFETY: the caller's promise is the same.
        return unsafe { object_in_frames(machine, frame, address) };
    }
    machine.heap_object_at(address)
}

/// # Safety
/// `frame` must be live, and `address` lie in its memory or in that of a call further out.
unsafe fn object_in_frames(
    machine: &Machine,
    mut frame: Frame,
    address: usize,
) -> Option<Range<usize>> {
    for _ in 0..MOST_FRAMES {
        // SAFETY: the records of the calls in progress follow each other, up to the one that holds it.
        let function = machine.program.module.function(unsafe { frame.function() }.id);
        let memory = frame.memory().addr();
        if address < memory + function.frame_bytes as usize {
            let starts = function.frame_objects.iter().chain([&function.frame_bytes]);
            let mut starts = starts.map(|&offset| memory + offset as usize);
            let end = starts.find(|&start| start > address).filter(|_| address >= memory);
            return Some(address..end.unwrap_or(address));
        }
        frame.record = frame.record.wrapping_byte_add(Footprint::of(function).below());
    }
    None
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::{Caller, Engine, Instance};

    #[test]
    fn each_kind_of_memory_knows_where_its_objects_end() {
        // A function that takes a `Caller` may take no reference, so the address comes another way.
        let noted = Arc::new(AtomicUsize::new(0));
        let address = Arc::clone(&noted);
        let note = move |value: &i32| noted.store(std::ptr::from_ref(value).addr(), Relaxed);
        let bytes_left = move |Caller(machine): Caller<'_>| {
            let (free, address) = (machine.stack.free(), address.load(Relaxed));
            let frame = Frame { registers: free.registers, record: free.records };
            // SAFETY: the interpreter has published its innermost frame for this call.
            unsafe { object_at(machine, frame, address) }.map_or(-1, |it| (it.end - address) as i32)
        };
        let source = r#"
            int before[3], after[5];
            int bytes_from(int *p) { note(p); return bytes_left(); }
            int in_callee(int *p) { int own[8]; return bytes_from(p) + own[0]; }
            string sizes(int *hosts) {
                int first[4], second[4];
                List<int> list;
                list.resize(16);
                return format("%d %d %d %d", bytes_from(&before[1]), in_callee(&first[3]) + second[0],
                    bytes_from(&list[14]), bytes_from(hosts));
            }"#;
        let mut engine = Engine::new();
        engine.register("note", note).unwrap().register("bytes_left", bytes_left).unwrap();
        let program = engine.compile("a.ds", source).unwrap();
        let sizes = program.function::<(&mut i32,), String>("sizes").unwrap();
        assert_eq!(Instance::new(&program).unwrap().call(&sizes, (&mut 0,)).unwrap(), "8 4 8 -1");
    }
}
