//! How the host keeps its own text, lists, optionals, handles and functions.

use std::ffi::c_void;
use std::sync::Arc;

use dsvm::foreign::{Elements, Hold, Operations};
use dsvm_compiler::host::{HostSignature, HostType};

use crate::function::Function;
use crate::user_data::Destroy;
use crate::value::Span;

/// How the host keeps a `string`, a `List<T>`, an `optional<T>`, a `Handle<T>` or a `function<...>`, or
/// makes one of its structs. Set what that kind needs, and leave the rest NULL. It is copied.
#[repr(C)]
pub struct Type {
    pub size: usize,
    pub align: usize,
    /// NULL, or the types of its parts: the element, or a function's result and then each parameter. An
    /// entry is NULL for a part that needs none, such as a number or a struct.
    pub parts: *const *const Type,
    /// Makes an empty one in memory that is all zeros. NULL if that is one already.
    pub construct: Option<unsafe extern "C" fn(object: *mut c_void)>,
    pub destroy: Destroy,
    /// The bytes of text, the elements of a list, or the none or one of an optional or a handle.
    pub view: Option<unsafe extern "C" fn(object: *const c_void) -> Span>,
    /// Whether a list starts with two addresses: of its first element, and past its last. Machine code
    /// then reads those, and does not call `view`.
    pub starts_with_bounds: bool,
    /// Gives text, a list or an optional that many. A list keeps its first ones. False if it cannot.
    pub resize: Option<unsafe extern "C" fn(object: *mut c_void, count: usize) -> bool>,
    /// Gives a function a new value, which it then owns, or NULL for none.
    pub hold: Option<unsafe extern "C" fn(object: *mut c_void, function: Option<Box<Function>>)>,
    /// Assigns one handle to another.
    pub copy: Option<unsafe extern "C" fn(object: *mut c_void, other: *const c_void)>,
    /// Keeps a handle's target alive until the result is given to `unlock`. NULL if it has gone.
    pub lock: Option<unsafe extern "C" fn(object: *const c_void) -> *mut c_void>,
    pub unlock: Destroy,
}

impl Type {
    /// Its operations, but none of its parts'.
    pub fn own_operations(&self) -> Operations {
        let Type {
            size,
            align,
            starts_with_bounds,
            construct,
            destroy,
            resize,
            copy,
            lock,
            unlock,
            ..
        } = *self;
        type View<T> = Option<unsafe extern "C" fn(*const c_void) -> T>;
        // SAFETY: both results are C structs of the same fields.
        let view = unsafe { std::mem::transmute::<View<Span>, View<Elements>>(self.view) };
        let hold = self.hold.map(|hold| -> Hold {
            // SAFETY: dsvm passes an object of this type.
            Arc::new(move |object, handle| unsafe {
                hold(object, handle.map(|it| Box::new(Function::new(it))))
            })
        });
        Operations {
            size,
            align,
            parts: Vec::new(),
            construct,
            destroy,
            view,
            starts_with_bounds,
            resize,
            hold,
            copy,
            lock,
            unlock,
        }
    }
}

/// The operations of a `ty`, if the entry at `position` of `types` has any.
///
/// # Safety
/// `types` must be null, or have that entry. Each `parts` must have an entry for each part of its type.
pub unsafe fn operations(
    types: *const *const Type,
    position: usize,
    ty: &HostType,
) -> Option<Operations> {
    // SAFETY: the caller vouches for the entry, and for what it leads to.
    unsafe {
        let given = (!types.is_null()).then(|| types.add(position).read())?.as_ref()?;
        let parts = match ty {
            HostType::Function(signature) => of_signature(given.parts, signature),
            _ => ty
                .parts()
                .first()
                .map(|part| operations(given.parts, 0, part))
                .into_iter()
                .collect(),
        };
        Some(Operations { parts, ..given.own_operations() })
    }
}

/// The same for the result and then each parameter of `signature`.
///
/// # Safety
/// As for [`operations`].
pub unsafe fn of_signature(
    types: *const *const Type,
    signature: &HostSignature,
) -> Vec<Option<Operations>> {
    let all = std::iter::once(&signature.result).chain(&signature.params);
    // SAFETY: the caller's promise is the same.
    all.enumerate().map(|(at, ty)| unsafe { operations(types, at, ty) }).collect()
}
