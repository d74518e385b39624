//! What the host supplies to formulas.

use std::ffi::{c_char, c_int};
use std::mem::{self, MaybeUninit};

use super::types::{scope_from_c, type_from_c};
use crate::boundary::{create, free, guard, required, utf8};
use crate::engine::Engine;
use crate::error::Error;

/// The inputs that formulas may name. Changes do not affect formulas already loaded.
pub struct Schema(pub dsvm_formula::Schema);

/// Makes a schema with no inputs.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_schema_new() -> Box<Schema> {
    Box::new(Schema(dsvm_formula::Schema::foreign()))
}

/// Makes a schema whose items are an array of the struct that `dsvm_engine_add_struct` called
/// `name`. Each field that is a number, a `bool`, an enum, text, or an array or a span of numbers is an input, read in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_schema_of_struct(
    engine: Option<&Engine>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*mut Schema>>,
) -> Option<Box<Error>> {
    create(out, || {
        // SAFETY: the header's rules cover the text.
        let name = unsafe { utf8(name, "name") }?;
        Ok(Schema(dsvm_formula::Schema::foreign_struct(&required(engine, "engine")?.0, name)?))
    })
}

/// Frees a schema.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_schema_free(schema: Option<Box<Schema>>) {
    free(schema);
}

/// Adds an input of a type such as `DSVM_F64`, in place of any of that name. Its scope is
/// `DSVM_PER_ITEM`, for a column, or `DSVM_PER_REQUEST`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_schema_add(
    schema: Option<&mut Schema>,
    name: *const c_char,
    r#type: c_int,
    scope: c_int,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let name = unsafe { utf8(name, "name") }?;
        let (schema, (shape, ty)) =
            (&mut required(schema, "schema")?.0, type_from_c(r#type, name)?);
        let scope = scope_from_c(scope, name)?;
        *schema = mem::take(schema).input_of(name, scope, shape, ty);
        Ok(())
    })
}

/// Says that `field` is missing in the items whose `bool` field `flag` is true.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_schema_missing_when(
    schema: Option<&mut Schema>,
    field: *const c_char,
    flag: *const c_char,
) -> Option<Box<Error>> {
    guard(|| {
        // SAFETY: the header's rules cover the text.
        let (field, flag) = unsafe { (utf8(field, "field")?, utf8(flag, "flag")?) };
        let schema = &mut required(schema, "schema")?.0;
        // A refusal must leave the schema as it was.
        *schema = schema.clone().missing_when(field, flag)?;
        Ok(())
    })
}
