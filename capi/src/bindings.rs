//! Constants, types and plain C functions for scripts.

use std::ffi::c_char;
use std::ptr;

use dsvm::foreign::{self, Number, Operations};

use crate::boundary::{array, required, utf8};
use crate::engine::{Engine, change};
use crate::error::{Error, Result};
use crate::types::{Type, operations};

/// Any C function, cast to this type.
pub type CFunction = Option<unsafe extern "C" fn()>;

/// One constant of an enum.
#[repr(C)]
pub struct Variant {
    pub name: *const c_char,
    pub value: i32,
}

/// One field of a struct.
#[repr(C)]
pub struct Field {
    /// Such as `const double weights[3]`. A `string_view` with no length is a `const char *`.
    pub declaration: *const c_char,
    pub offset: usize,
    /// For text or a span whose length is another field, the type of that field. Otherwise NULL.
    pub length_type: *const c_char,
    pub length_offset: usize,
}

impl Field {
    /// # Safety
    /// Its text must follow the header's rules.
    unsafe fn read(&self) -> Result<foreign::Field<'_>> {
        // SAFETY: the caller vouches for the text.
        let text = |text, name| unsafe { utf8(text, name) };
        let length = match self.length_type.is_null() {
            true => None,
            false => Some((self.length_offset, text(self.length_type, "length_type")?)),
        };
        let declaration = text(self.declaration, "declaration")?;
        Ok(foreign::Field { declaration, offset: self.offset, length, operations: None })
    }
}

/// Adds an integer or `bool` constant, declared as in `int LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_integer(
    engine: Option<&mut Engine>,
    declaration: *const c_char,
    value: i64,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text.
        let declaration = unsafe { utf8(declaration, "declaration") }?;
        Ok(engine.add_foreign_constant(declaration, Number::Integer(value))?)
    })
}

/// Adds a `float` or `double` constant, declared as in `double RATE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_real(
    engine: Option<&mut Engine>,
    declaration: *const c_char,
    value: f64,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text.
        let declaration = unsafe { utf8(declaration, "declaration") }?;
        Ok(engine.add_foreign_constant(declaration, Number::Real(value))?)
    })
}

/// Adds a `string` constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_text(
    engine: Option<&mut Engine>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text.
        let (name, value) = unsafe { (utf8(name, "name")?, utf8(value, "value")?) };
        engine.constant(name, value)?;
        Ok(())
    })
}

/// Adds an enum, which lies in a struct as the integer type `storage`. A script can give the host
/// no value but these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_enum(
    engine: Option<&mut Engine>,
    name: *const c_char,
    storage: *const c_char,
    variants: *const Variant,
    count: usize,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover all the text.
        let text = |text, name| unsafe { utf8(text, name) };
        // SAFETY: they cover the array too.
        let variants = unsafe { array(variants, count, "variants") }?
            .iter()
            .map(|variant| Ok((text(variant.name, "name")?.to_owned(), variant.value)))
            .collect::<Result<_>>()?;
        Ok(engine.add_foreign_enum(text(name, "name")?, text(storage, "storage")?, variants)?)
    })
}

/// Adds a struct that scripts use in place. The description must be true. If `is_complete`, the
/// fields are all that it has, and scripts may make and copy one. With no fields it is opaque.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_struct(
    engine: Option<&mut Engine>,
    name: *const c_char,
    size: usize,
    align: usize,
    is_complete: bool,
    fields: *const Field,
    count: usize,
) -> Option<Box<Error>> {
    let whole = Operations { size, align, ..Operations::default() };
    // SAFETY: the caller's promises are the same.
    change(engine, |engine| unsafe {
        add_struct(engine, name, whole, is_complete, fields, ptr::null(), count)
    })
}

/// The same for a struct that holds text or containers of the host's own kinds. `types` has an entry for
/// each field, which is NULL if that lies in place. A script finds such a field's parts anew at each use,
/// so the host may change it at any time. `whole` says how one is made, for when a script's copy is
/// given to the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_struct_with(
    engine: Option<&mut Engine>,
    name: *const c_char,
    whole: Option<&Type>,
    is_complete: bool,
    fields: *const Field,
    types: *const *const Type,
    count: usize,
) -> Option<Box<Error>> {
    // SAFETY: the caller's promises are the same.
    change(engine, |engine| unsafe {
        add_struct(
            engine,
            name,
            required(whole, "whole")?.own_operations(),
            is_complete,
            fields,
            types,
            count,
        )
    })
}

/// # Safety
/// The header's rules must cover the pointers, and the description must be true.
unsafe fn add_struct(
    engine: &mut dsvm::Engine,
    name: *const c_char,
    whole: Operations,
    is_complete: bool,
    fields: *const Field,
    types: *const *const Type,
    count: usize,
) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        let mut all = Vec::new();
        for (at, field) in array(fields, count, "fields")?.iter().enumerate() {
            let field = field.read()?;
            let operations = operations(types, at, &engine.foreign_field_type(field.declaration)?);
            all.push(foreign::Field { operations, ..field });
        }
        Ok(engine.add_foreign_struct(utf8(name, "name")?, whole, is_complete, &all)?)
    }
}

/// Says what `name`, or `Type::member`, is for, in `dsvm_engine_declarations`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_document(
    engine: Option<&mut Engine>,
    name: *const c_char,
    text: *const c_char,
) -> Option<Box<Error>> {
    change(engine, |engine| {
        // SAFETY: the header's rules cover the text.
        let (name, text) = unsafe { (utf8(name, "name")?, utf8(text, "text")?) };
        engine.document(name, text);
        Ok(())
    })
}

/// Adds a C function that compiled scripts call directly. It must have `prototype`, with a pointer
/// and a `size_t` for each span or text. To fail, to return text or to pass a struct by value, use a callback instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_engine_add_function(
    engine: Option<&mut Engine>,
    prototype: *const c_char,
    function: CFunction,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the text, and the host vouches for the prototype.
    change(engine, |engine| unsafe {
        let function = required(function, "function")?;
        Ok(engine.add_foreign_function(utf8(prototype, "prototype")?, function)?)
    })
}
