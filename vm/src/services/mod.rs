//! The functions of the runtime that bytecode calls: output, text, lists, maps and allocation.
//!
//! Most are closures, bound as a host's are. Their parameter types, such as [`List`], come only
//! from registers that the type checker has matched to the service, which is what makes their
//! methods sound. Whatever allocates may collect: arguments are kept alive for the whole call,
//! and a new object that is not yet reachable must be pinned. Whatever may take long goes by way of
//! [`bulk`], so that it can be stopped.

mod bulk;
mod concatenate;
mod convert;
mod features;
mod follow;
mod frozen;
mod key;
mod list;
mod map;
mod output;
mod printf;
mod string;
mod text;

use dsvm_compiler::host::HostType;
use dsvm_compiler::service::{Service, Shape, ShapeId, Storage};

pub use self::convert::Converter;
pub use self::features::FEATURES;
#[cfg(feature = "regex")]
pub use self::features::regex::Patterns;
pub use self::frozen::{Frozen, Thawing};
pub use self::key::Key;
pub use self::list::List;
pub use self::map::{Map, entries as map_entries};
pub use self::string::{Text, excerpt};
use crate::heap::Contents;
use crate::host::param::Temporary;
use crate::host::{Address, Binding, Callable, HostFunction, Pair, Param, Return, Types};
use crate::machine::Machine;
use crate::{ErrorKind, RuntimeError};

type Outcome<T> = Result<T, RuntimeError>;

/// The code of `service`.
pub fn link(service: &Service) -> Callable {
    let binding = match *service {
        Service::Print(ref format) => return output::print(format),
        Service::Format(ref format) => return output::format(format),
        Service::Concatenate(ref parts) => return concatenate::callable(parts),
        Service::Feature(op) => return features::link(op),
        Service::Text(op) => text::binding(op),
        Service::List(op, element) => list::binding(op, element),
        Service::Map(op, ref layout) => map::binding(op, layout),
        Service::Allocate(storage) => bind(move |machine: &Machine| allocate(machine, storage)),
        Service::Prepare(shape) => bind(move |machine: &Machine, value: Address| {
            // SAFETY: the checker passes the address of a value whose type has this shape.
            unsafe { prepare(machine, shape, value) }
        }),
        Service::Catch => bind(|machine: &Machine| machine.catch()),
        Service::Thaw(ty) => bind(move |machine: &Machine, value: Address| {
            // SAFETY: the checker passes the address of a copy, in the frame, of a value of this type.
            unsafe { frozen::thaw(machine, ty, value) }.map(|()| value)
        }),
        Service::Freeze { ty, may_be_shared } => bind(move |machine: &Machine, global: Address| {
            // SAFETY: the checker passes the address of a global of this type.
            unsafe { frozen::freeze(machine, ty, may_be_shared, global) }
        }),
        Service::Follow => bind(follow::follow),
        Service::Lent(..) | Service::Handle(..) => unreachable!("the registry links these"),
    };
    binding.for_signature(&service.signature())
}

pub fn bind<Shape>(function: impl HostFunction<Shape>) -> Binding {
    function.into_binding()
}

fn contents(storage: Storage) -> Contents {
    if storage.has_pointers { Contents::Pointers } else { Contents::Plain }
}

#[inline]
pub fn allocate(machine: &Machine, storage: Storage) -> Outcome<Address> {
    Ok(Address(machine.allocate(storage.size as usize, contents(storage))?.start as u64))
}

/// Gives each null list and map of `value` an empty one.
///
/// # Safety
/// `value` must be the address of a reachable, writable value of `shape`.
unsafe fn prepare(machine: &Machine, shape: ShapeId, value: Address) -> Outcome<()> {
    // SAFETY: the shape describes what lies at each offset. It nests no deeper than types may.
    unsafe {
        let inner =
            |shape, offset: u32| prepare(machine, shape, Address(value.0 + u64::from(offset)));
        match machine.program.module.shapes[shape.0 as usize] {
            Shape::Handle(_) if value.pointer::<u64>().read() != 0 => Ok(()),
            Shape::Handle(size) => allocate(machine, Storage { size, has_pointers: true })
                .map(|new| value.pointer::<Address>().write(new)),
            Shape::Array { element, count, stride } => (0..count).try_for_each(|at| {
                machine.check_for_stop().and_then(|()| inner(element, at * stride))
            }),
            Shape::Struct(ref fields) => {
                fields.iter().try_for_each(|&(offset, shape)| inner(shape, offset))
            }
        }
    }
}

/// A handle is null only in a removed element, which an old borrow can still see.
#[inline]
pub fn not_null(handle: Address) -> Outcome<Address> {
    if handle.0 == 0 {
        Err(RuntimeError::new(ErrorKind::NullPointer, "the pointer is null"))
    } else {
        Ok(handle)
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Param for &Machine {
    type Item<'call> = &'call Machine;
    type Native = ();

    #[inline]
    unsafe fn get<'call>(
        machine: &'call Machine,
        (): (),
        _: &'call mut Temporary,
    ) -> Outcome<&'call Machine> {
        Ok(machine)
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Param for Address {
    type Item<'call> = Address;
    type Native = Address;

    #[inline]
    unsafe fn get<'call>(
        _: &'call Machine,
        address: Address,
        _: &'call mut Temporary,
    ) -> Outcome<Address> {
        Ok(address)
    }
}

// SAFETY: it travels as the script's type does.
unsafe impl Return for Address {
    type Native = Address;

    fn script_type(_: &mut Types) -> HostType {
        HostType::U64
    }

    #[inline]
    fn put(self, _: &Machine) -> Outcome<Address> {
        Ok(self)
    }
}

/// Text, or a span of strings, that a service reads.
#[derive(Clone, Copy)]
struct Run<'a, T>(&'a [T]);

// SAFETY: it travels as the script's type does.
unsafe impl<T: 'static> Param for Run<'_, T> {
    type Item<'call> = Run<'call, T>;
    type Native = Pair;

    #[inline]
    unsafe fn get<'call>(
        _: &'call Machine,
        pair: Pair,
        _: &'call mut Temporary,
    ) -> Outcome<Run<'call, T>> {
        // SAFETY: the caller vouches that it is live, and no script runs during a service.
        Ok(Run(unsafe { pair.as_slice() }))
    }
}
