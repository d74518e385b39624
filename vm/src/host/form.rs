//! How the host keeps a value, for the runtime's functions that read, copy and assign it where it lies.

use std::sync::Arc;

use dsvm_compiler::abi::ListAccess;
use dsvm_compiler::host::HostType;
use dsvm_compiler::service::LentOp;
use smallvec::SmallVec;

use super::copy::{CopyLayout, Fallible, Transfer};
use super::{Address, Binding, Callable, Pair, Window};
use crate::machine::Machine;
use crate::services::{Text, bind, excerpt, not_null};
use crate::{ErrorKind, RuntimeError};

/// One type of the host's. `host` is always the address of a live value of it.
///
/// # Safety
/// Each method must take and give what the type that it was described with says.
#[expect(clippy::missing_safety_doc, reason = "the first line above holds for every method")]
pub unsafe trait Form: Send + Sync {
    /// That of a script's copy.
    fn layout(&self) -> CopyLayout;

    /// That of its elements, its values or its target.
    fn part(&self) -> Option<Arc<dyn Form>>;

    /// Fills the script's copy at `to`, which is all zeros, and reachable.
    unsafe fn write(&self, host: Address, to: Address, transfer: &Transfer<'_>) -> Fallible<()>;

    /// Gives it the value of the script's copy at `from`.
    unsafe fn assign(&self, host: Address, from: Address, transfer: &Transfer<'_>) -> Fallible<()>;

    /// A new value of the host's, from the script's copy at `from`.
    unsafe fn make(&self, from: Address, transfer: &Transfer<'_>) -> Fallible<Box<dyn Made>>;

    /// Adds a last element, from the script's copy at `from`.
    unsafe fn append(&self, _host: Address, _from: Address, _: &Transfer<'_>) -> Fallible<()> {
        Err(unsupported())
    }

    /// How many elements or bytes it has.
    unsafe fn length(&self, host: Address) -> Fallible<usize>;

    /// The address of the part that `step` leads to, or null.
    unsafe fn find(&self, host: Address, step: Step, transfer: &Transfer<'_>) -> Fallible<Address>;

    /// The size of an element, if it is a list that [`ListAccess`] can read.
    fn stride_between_bounds(&self) -> Option<u32> {
        None
    }

    /// Its bytes.
    unsafe fn text(&self, host: Address) -> Pair;
}

/// A way from a value to one of its parts.
#[derive(Clone, Copy)]
pub enum Step {
    /// To what an optional or a box holds.
    Target,
    /// To the element at this position.
    Index(usize),
    /// To the value for the key that lies at this place of the script's.
    Key(Address),
}

/// A value of the host's that was made for one call, and is dropped after it.
pub trait Made {
    fn address(&self) -> Address;
}

/// The error for what the type checker lets no script ask for.
#[cold]
pub fn unsupported() -> RuntimeError {
    RuntimeError::new(ErrorKind::Misuse, "this value of the host's cannot be used in that way")
}

/// The code of `op`, for a value of `form` whose copies are of type `ty`.
pub fn binding(op: LentOp, form: Arc<dyn Form>, ty: HostType) -> Binding {
    // Where `get` finds nothing in JSON, its null address stands for `null`.
    let absent = if ty == HostType::Json { super::cross::json_null() } else { Address::default() };
    let checked = move |host: Address| not_null(if host.0 == 0 { absent } else { host });
    let must_exist = matches!(op, LentOp::Element | LentOp::Value | LentOp::Target);
    // In each closure, the checker passes the address of a live value of this form, and before it
    // that of a key or a copy of the type which the operation takes.
    macro_rules! lent {
        (|$transfer:pat_param, $($name:ident: $ty:ty,)* @$host:ident| $body:expr) => {
            bind(move |machine: &Machine, $($name: $ty,)* $host: Address| {
                let ($transfer, $host) = (&Transfer::new(machine), checked($host)?);
                // SAFETY: as above.
                unsafe { $body }
            })
        };
    }
    let inline = form.stride_between_bounds().and_then(|stride| match op {
        LentOp::Length => Some(ListAccess::Length { stride }),
        LentOp::Element => Some(ListAccess::Element { stride }),
        _ => None,
    });
    let mut binding = match op {
        LentOp::Length => lent!(|_, @host| {
            let length = Pair { address: host, length: form.length(host)? as u64 };
            length.checked().map(|it| it.length as i32)
        }),
        LentOp::Element | LentOp::FindElement => lent!(|transfer, at: i64, @host| {
            match form.find(host, Step::Index(at as usize), transfer)? {
                Address(0) if must_exist => Err(no_element(at, form.length(host)?)),
                found => Ok(found),
            }
        }),
        LentOp::Value | LentOp::FindValue => lent!(|transfer, key: Address, @host| {
            match form.find(host, Step::Key(key), transfer)? {
                Address(0) if must_exist => form.length(host).and(Err(no_key(&ty, key))),
                found => Ok(found),
            }
        }),
        LentOp::Target | LentOp::FindTarget => lent!(|transfer, @host| {
            match form.find(host, Step::Target, transfer)? {
                Address(0) if must_exist => Err(RuntimeError::new(ErrorKind::Thrown, "the optional is empty")),
                found => Ok(found),
            }
        }),
        LentOp::Text => lent!(|_, @host| form.text(host).checked().map(Text::view)),
        LentOp::Copy => lent!(|transfer, @host| {
            transfer.brief_copy(form.layout(), |to| form.write(host, to, transfer))
        }),
        LentOp::Assign => lent!(|transfer, from: Address, @host| form.assign(host, from, transfer)),
        LentOp::Append => lent!(|transfer, from: Address, @host| form.append(host, from, transfer)),
    };
    binding.callable.inline = inline;
    binding
}

#[cold]
fn no_element(at: i64, length: usize) -> RuntimeError {
    RuntimeError::new(
        ErrorKind::OutOfRange,
        format!("index {at} of length {length} is out of range"),
    )
}

/// # Safety
/// A key of the map or the JSON `ty` must lie at `key`.
#[cold]
unsafe fn no_key(ty: &HostType, key: Address) -> RuntimeError {
    const LONGEST: usize = 60;
    let key_type = if let HostType::Map(key, _) = ty { key.seen() } else { &HostType::String };
    // SAFETY: the caller vouches for the text, or for that many bytes.
    let shown = unsafe {
        match key_type.scalar_size() {
            None => format!("{:?}", excerpt(Pair::at(key).as_slice(), LONGEST)),
            Some(size) => {
                let mut bytes = [0; 8];
                key.pointer::<u8>().copy_to(bytes.as_mut_ptr(), size as usize);
                let bits = u64::from_le_bytes(bytes);
                match key_type {
                    HostType::U32 | HostType::U64 => bits.to_string(),
                    _ => (key_type.normalize(bits).unwrap_or(bits) as i64).to_string(),
                }
            }
        }
    };
    RuntimeError::new(ErrorKind::MissingKey, format!("the map has no key {shown}"))
}

/// A parameter that points to a struct of the host's, for which a script passes its own copy.
pub struct CopiedParameter {
    pub register: usize,
    pub form: Arc<dyn Form>,
    pub is_const: bool,
}

/// `function`, which takes `registers`, with a value of the host's made for each of `copied`. What it
/// changes in those is copied back.
pub fn with_copies(function: Callable, registers: usize, copied: Vec<CopiedParameter>) -> Callable {
    Callable::variadic(move |machine, window: &mut Window| {
        let (transfer, start) = (&Transfer::new(machine), window.start());
        let _pins = machine.pins();
        let mut made = SmallVec::<[_; 2]>::new();
        // SAFETY: the verifier matched the window to the signature, in which each of those registers
        // is null or points to a script's copy. The function is given what it was registered for.
        unsafe {
            let mut own =
                SmallVec::<[u64; 16]>::from_slice(std::slice::from_raw_parts(start, registers));
            for parameter in &copied {
                let copy = Address(own[parameter.register]);
                if copy.0 != 0 {
                    machine.pin(copy);
                    let value = parameter.form.make(copy, transfer)?;
                    own[parameter.register] = value.address().0;
                    made.push((parameter, copy, value));
                }
            }
            if function.call_through_window(machine, own.as_mut_ptr()).is_err() {
                return Ok(());
            }
            machine.pin(Address(own[0]));
            for (CopiedParameter { form, .. }, copy, value) in
                made.iter().filter(|it| !it.0.is_const)
            {
                let write = |to| form.write(value.address(), to, transfer);
                let changed = transfer.pinned_copy(form.layout(), write)?;
                copy.pointer::<u8>().copy_from(changed.pointer(), form.layout().size as usize);
            }
            start.copy_from_nonoverlapping(own.as_ptr(), registers);
        }
        Ok(())
    })
}
