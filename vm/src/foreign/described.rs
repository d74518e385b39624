//! A C host's own text, lists, optionals, handles and functions, by the operations that it describes.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use dsvm_compiler::host::{HostSignature, HostType};
use foldhash::HashMap;

use super::calls::{Conversions, Handle};
use super::objects::WeakCopy;
use crate::host::copy::{CopyLayout, Fallible, Fields, Transfer};
use crate::host::form::{Form, Made, Step, unsupported};
use crate::host::{Address, Pair};
use crate::{BindingError, ErrorKind, RuntimeError};

/// Makes or destroys the object at an address.
pub type Lifetime = unsafe extern "C" fn(*mut c_void);

/// Gives an object a script's function, or none.
pub type Hold = Arc<dyn Fn(*mut c_void, Option<Handle>) + Send + Sync>;

/// Elements in a row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Elements {
    /// The first.
    pub data: *const c_void,
    /// How many there are.
    pub length: usize,
}

/// How the host keeps one type. `dsvm_type` in the C library's header says what each part does.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the header documents them")]
pub struct Operations {
    pub size: usize,
    pub align: usize,
    pub parts: Vec<Option<Operations>>,
    pub construct: Option<Lifetime>,
    pub destroy: Option<Lifetime>,
    pub view: Option<unsafe extern "C" fn(*const c_void) -> Elements>,
    pub starts_with_bounds: bool,
    pub resize: Option<unsafe extern "C" fn(*mut c_void, usize) -> bool>,
    pub hold: Option<Hold>,
    pub copy: Option<unsafe extern "C" fn(*mut c_void, *const c_void)>,
    pub lock: Option<unsafe extern "C" fn(*const c_void) -> *mut c_void>,
    pub unlock: Option<Lifetime>,
}

/// The structs and enums of a C host, by name.
#[derive(Clone, Default)]
pub struct Named(pub(super) HashMap<String, Definition>);

#[derive(Clone)]
pub(super) struct Definition {
    pub described: Arc<Described>,
    pub declarations: Vec<String>,
    /// The structs and enums that a copy of it holds.
    pub holds: Vec<String>,
}

/// One type of a C host's.
pub struct Described {
    pub(super) kind: Kind,
    pub(super) operations: Operations,
}

pub(super) enum Kind {
    /// A script's copy has the same bytes.
    Plain(CopyLayout),
    Enum {
        name: String,
        storage: HostType,
        values: Vec<i32>,
    },
    Array(Arc<Described>, usize),
    /// With the offset of each field.
    Struct(CopyLayout, Vec<(usize, Arc<Described>)>),
    /// The struct in which this lies, which is kept for as long as any program that uses it.
    Itself(Weak<Described>),
    /// Scripts cannot copy it.
    Opaque,
    Text,
    List(Arc<Described>),
    Optional(Arc<Described>),
    /// To the struct of this name.
    Handle(String),
    Function(HostSignature, Arc<Conversions>),
}

impl Described {
    pub(super) fn new(kind: Kind, size: usize, align: usize) -> Described {
        Described { kind, operations: Operations { size, align, ..Operations::default() } }
    }

    /// Whether a copy of it would hold, in place, the struct in which it lies.
    pub(super) fn holds_its_owner(&self) -> bool {
        match &self.kind {
            Kind::Optional(held) => held.holds_its_owner(),
            kind => matches!(kind, Kind::Itself(_)),
        }
    }
}

impl Named {
    pub(super) fn has_struct(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|it| !matches!(it.described.kind, Kind::Enum { .. }))
    }

    /// The declarations of `name`.
    pub(crate) fn declarations(&self, name: &str) -> Option<&Vec<String>> {
        self.0.get(name).map(|it| &it.declarations)
    }

    /// Adds those, and those of all that it holds, to `all`.
    pub(super) fn add_declarations(&self, name: &str, all: &mut Vec<(String, Vec<String>)>) {
        if let Some(it) = self.0.get(name).filter(|_| all.iter().all(|known| known.0 != name)) {
            all.push((name.to_owned(), it.declarations.clone()));
            it.holds.iter().for_each(|held| self.add_declarations(held, all));
        }
    }

    /// A `ty`, which `given` must describe unless it lies in memory as a number or a struct does.
    pub(super) fn describe(
        &self,
        ty: &HostType,
        given: Option<&Operations>,
    ) -> Result<Arc<Described>, BindingError> {
        let invalid = |problem: &str| BindingError::Invalid(format!("`{ty}` {problem}"));
        let simple = |kind, size, align| Ok(Arc::new(Described::new(kind, size, align)));
        let operations = match (ty, ty.scalar_size().map(|it| it as usize)) {
            (_, Some(size)) => {
                return simple(Kind::Plain(CopyLayout::number(size, false)), size, size);
            }
            (HostType::Pointer { .. }, _) => return simple(Kind::Opaque, 8, 8),
            (HostType::Struct(name) | HostType::Enum(name), _) => {
                let known = self.0.get(name).map(|it| Arc::clone(&it.described));
                return known.ok_or_else(|| invalid("must be added before what holds it"));
            }
            (HostType::Array(element, count), _) => {
                let (element, count) = (self.describe(element, None)?, *count as usize);
                let Operations { size, align, .. } = element.operations;
                return simple(Kind::Array(element, count), size.saturating_mul(count), align);
            }
            _ => given
                .ok_or_else(|| invalid("needs a `dsvm_type` that says how the host keeps it"))?,
        };
        let part = |ty| self.describe(ty, operations.parts.first().and_then(Option::as_ref));
        let Operations { view, resize, hold, copy, lock, unlock, .. } = operations;
        let is_sequence = view.is_some() && resize.is_some();
        let (kind, is_complete) = match ty {
            HostType::String => (Kind::Text, is_sequence),
            HostType::List(element) => (Kind::List(part(element)?), is_sequence),
            HostType::Optional(held) => (Kind::Optional(part(held)?), is_sequence),
            HostType::Handle(name) => (
                Kind::Handle(name.clone()),
                view.is_some() && copy.is_some() && lock.is_some() && unlock.is_some(),
            ),
            HostType::Function(signature) => {
                let conversions = Conversions::new(self, signature, &operations.parts)?;
                (Kind::Function((**signature).clone(), Arc::new(conversions)), hold.is_some())
            }
            _ => return Err(invalid("cannot cross to C")),
        };
        if !is_complete
            || operations.size == 0
            || Layout::from_size_align(operations.size, operations.align).is_err()
        {
            return Err(invalid(
                "has a `dsvm_type` that lacks its size, its alignment or a function",
            ));
        }
        Ok(Arc::new(Described { kind, operations: operations.clone() }))
    }
}

impl Described {
    /// The elements of a list, the bytes of text, or the none or one of an optional or a handle.
    #[inline]
    pub(super) unsafe fn view(&self, host: Address) -> (Address, usize) {
        // SAFETY: the caller vouches for the object.
        let elements = self.operations.view.map(|view| unsafe { view(host.pointer()) });
        elements
            .map_or((Address(0), 0), |it| (Address(it.data.expose_provenance() as u64), it.length))
    }

    /// Gives it `count` elements, and the address of the first.
    unsafe fn resize(&self, host: Address, count: usize) -> Fallible<Address> {
        // SAFETY: the caller vouches for the object.
        unsafe {
            if self.operations.resize.is_some_and(|resize| resize(host.pointer(), count)) {
                return Ok(self.view(host).0);
            }
        }
        Err(RuntimeError::new(
            ErrorKind::Host,
            format!("the host has no room for {count} elements"),
        ))
    }

    /// The host's own size.
    fn stride(&self) -> usize {
        self.operations.size
    }

    /// A new object, with the value that the host starts one with.
    pub(super) fn construct(&self) -> Object {
        let Operations { size, align, construct, destroy, .. } = self.operations;
        let layout =
            Layout::from_size_align(size, align).expect("it was checked when it was described");
        // SAFETY: the size is not zero, and the host vouches that `construct` takes such memory.
        unsafe {
            let start = alloc::alloc_zeroed(layout);
            if start.is_null() {
                alloc::handle_alloc_error(layout);
            }
            construct.inspect(|construct| construct(start.cast()));
            Object { address: Address(start.expose_provenance() as u64), layout, destroy }
        }
    }

    fn whole(itself: &Weak<Described>) -> Arc<Described> {
        itself.upgrade().expect("a program keeps each struct that it may use")
    }
}

// SAFETY: the host vouches for its descriptions, and each kind follows the type that it was made for.
unsafe impl Form for Described {
    fn layout(&self) -> CopyLayout {
        match &self.kind {
            Kind::Plain(layout) | Kind::Struct(layout, _) => *layout,
            Kind::Enum { .. } => CopyLayout::INT,
            Kind::Array(element, count) => element.layout().array(*count),
            Kind::Itself(itself) => Described::whole(itself).layout(),
            Kind::Text => CopyLayout::TEXT,
            Kind::Optional(held) => held.layout().optional(),
            Kind::Function(..) => CopyLayout::FUNCTION,
            Kind::List(_) | Kind::Handle(_) | Kind::Opaque => CopyLayout::POINTER,
        }
    }

    fn part(&self) -> Option<Arc<dyn Form>> {
        match &self.kind {
            Kind::List(part) | Kind::Optional(part) => Some(Arc::<Described>::clone(part)),
            _ => None,
        }
    }

    unsafe fn write(&self, host: Address, to: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        let mut places = Fields::at(to);
        // SAFETY: the caller vouches for both values, and so for each of their parts.
        unsafe {
            match &self.kind {
                Kind::Plain(layout) => {
                    to.pointer::<u8>().copy_from(host.pointer(), layout.size as usize)
                }
                Kind::Enum { storage, .. } => {
                    let mut bytes = [0; 8];
                    host.pointer::<u8>().copy_to(bytes.as_mut_ptr(), self.stride());
                    to.pointer::<i32>()
                        .write(storage.normalize(u64::from_le_bytes(bytes)).unwrap_or(0) as i32);
                }
                Kind::Array(element, count) => (0..*count).try_for_each(|at| {
                    element.write(
                        host.plus(at * element.stride()),
                        places.next(element.layout()),
                        transfer,
                    )
                })?,
                Kind::Struct(_, fields) => fields.iter().try_for_each(|(offset, field)| {
                    field.write(host.plus(*offset), places.next(field.layout()), transfer)
                })?,
                Kind::Itself(itself) => Described::whole(itself).write(host, to, transfer)?,
                Kind::Text => transfer.write_text(to, self.text(host).checked()?.as_slice())?,
                Kind::List(element) => {
                    let (first, count) = self.view(host);
                    transfer.write_list(to, element.layout(), 0..count, |at, to| {
                        element.write(first.plus(at * element.stride()), to, transfer)
                    })?
                }
                Kind::Optional(held) => {
                    if let (value, 1..) = self.view(host) {
                        to.plus(held.layout().size as usize).pointer::<bool>().write(true);
                        held.write(value, to, transfer)?;
                    }
                }
                Kind::Handle(name) => {
                    if let (object, 1..) = self.view(host) {
                        let copy = || Box::new(WeakCopy::of(self, host)) as _;
                        to.pointer::<Address>()
                            .write(transfer.machine.handle_to((object, name), copy)?);
                    }
                }
                Kind::Opaque | Kind::Function(..) => return Err(unsupported()),
            }
        }
        Ok(())
    }

    unsafe fn assign(&self, host: Address, from: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        let mut places = Fields::at(from);
        // SAFETY: the caller vouches for both values, and so for each of their parts.
        unsafe {
            match &self.kind {
                Kind::Plain(layout) => {
                    host.pointer::<u8>().copy_from(from.pointer(), layout.size as usize)
                }
                Kind::Enum { name, values, .. } => {
                    let number = from.pointer::<i32>().read();
                    if !values.contains(&number) {
                        return Err(RuntimeError::new(
                            ErrorKind::OutOfRange,
                            format!("{number} is not a `{name}`"),
                        ));
                    }
                    host.pointer::<u8>()
                        .copy_from(i64::from(number).to_le_bytes().as_ptr(), self.stride());
                }
                Kind::Array(element, count) => (0..*count).try_for_each(|at| {
                    element.assign(
                        host.plus(at * element.stride()),
                        places.next(element.layout()),
                        transfer,
                    )
                })?,
                Kind::Struct(_, fields) => fields.iter().try_for_each(|(offset, field)| {
                    field.assign(host.plus(*offset), places.next(field.layout()), transfer)
                })?,
                Kind::Itself(itself) => Described::whole(itself).assign(host, from, transfer)?,
                Kind::Text => {
                    let text = transfer.read_text(from)?;
                    let bytes = self.resize(host, text.len())?;
                    if !text.is_empty() {
                        bytes.pointer::<u8>().copy_from(text.as_ptr(), text.len());
                    }
                }
                Kind::List(element) => {
                    transfer.read_list(from, (element.layout(), element.stride()), |places| {
                        let first = self.resize(host, places.len())?;
                        places.enumerate().try_for_each(|(at, place)| {
                            element.assign(first.plus(at * element.stride()), place, transfer)
                        })
                    })?
                }
                Kind::Optional(held) => {
                    match from.plus(held.layout().size as usize).pointer::<u8>().read() {
                        0 => _ = self.resize(host, 0)?,
                        _ => self.append_at(held, host, 0, from, transfer)?,
                    }
                }
                Kind::Handle(_) => {
                    WeakCopy::assign(self, host, from.pointer::<Address>().read(), transfer.machine)
                }
                Kind::Function(signature, conversions) => {
                    let function = Handle::hold(transfer.machine, signature, conversions, from)?;
                    self.operations
                        .hold
                        .iter()
                        .zip([function])
                        .for_each(|(hold, it)| hold(host.pointer(), it));
                }
                Kind::Opaque => return Err(unsupported()),
            }
        }
        Ok(())
    }

    unsafe fn make(&self, from: Address, transfer: &Transfer<'_>) -> Fallible<Box<dyn Made>> {
        let object = self.construct();
        // SAFETY: the caller vouches for the copy, and the object has just been made.
        unsafe { self.assign(object.address, from, transfer) }?;
        Ok(Box::new(object))
    }

    unsafe fn append(&self, host: Address, from: Address, transfer: &Transfer<'_>) -> Fallible<()> {
        let Kind::List(element) = &self.kind else { return Err(unsupported()) };
        // SAFETY: the caller vouches for both values.
        unsafe {
            let length = self.view(host).1;
            self.append_at(element, host, length, from, transfer)?;
            // As if each element were as large as this one, the list must fit the memory limit.
            let bytes = (element.stride() + transfer.bytes_taken()).saturating_mul(length + 1);
            transfer.charge(bytes).or_else(|error| self.resize(host, length).and(Err(error)))
        }
    }

    unsafe fn length(&self, host: Address) -> Fallible<usize> {
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { self.view(host) }.1)
    }

    unsafe fn find(&self, host: Address, step: Step, _: &Transfer<'_>) -> Fallible<Address> {
        let (at, part) = match (&self.kind, step) {
            (Kind::List(element), Step::Index(at)) => (at, element),
            (Kind::Optional(held), Step::Target) => (0, held),
            _ => return Err(unsupported()),
        };
        // SAFETY: the caller's promise is the same.
        let (first, length) = unsafe { self.view(host) };
        Ok(if at < length { first.plus(at * part.stride()) } else { Address(0) })
    }

    fn stride_between_bounds(&self) -> Option<u32> {
        let Kind::List(element) = &self.kind else { return None };
        u32::try_from(element.stride())
            .ok()
            .filter(|&it| it > 0 && self.operations.starts_with_bounds)
    }

    unsafe fn text(&self, host: Address) -> Pair {
        // SAFETY: the caller's promise is the same.
        let (address, length) = unsafe { self.view(host) };
        Pair { address, length: length as u64 }
    }
}

impl Described {
    /// Makes the element at `position` the last, with the value at `from`. If that fails, it has no such element.
    unsafe fn append_at(
        &self,
        element: &Described,
        host: Address,
        position: usize,
        from: Address,
        transfer: &Transfer<'_>,
    ) -> Fallible<()> {
        // SAFETY: the callers pass on their own callers' promise.
        unsafe {
            let place = self.resize(host, position + 1)?.plus(position * element.stride());
            element
                .assign(place, from, transfer)
                .or_else(|error| self.resize(host, position).and(Err(error)))
        }
    }
}

/// An object of the host's that dsvm has made.
pub(super) struct Object {
    pub address: Address,
    layout: Layout,
    destroy: Option<Lifetime>,
}

impl Made for Object {
    fn address(&self) -> Address {
        self.address
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: `Described::construct` made it, in memory of this layout.
        unsafe {
            self.destroy.inspect(|destroy| destroy(self.address.pointer()));
            alloc::dealloc(self.address.pointer(), self.layout);
        }
    }
}
