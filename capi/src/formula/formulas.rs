//! Loading formulas, and asking about them.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::ptr;

use dsvm_formula::{Explanation, Source};

use super::batch::{Batch, Room};
use super::schema::Schema;
use super::types::{scope_to_c, type_to_c};
use crate::boundary::{array, c_string, create, create_string, free, guard, required, utf8};
use crate::engine::Engine;
use crate::error::{Error, Result};

/// Compiled formulas. Threads may share them. Names that are read from them last until they are freed.
pub struct Formulas {
    pub(super) compiled: dsvm_formula::Formulas,
    /// The name, the type and the scope of each.
    inputs: Vec<(CString, c_int, c_int)>,
    outputs: Vec<CString>,
    params: Vec<CString>,
}

/// An input that formulas need.
#[repr(C)]
pub struct Input {
    pub name: *const c_char,
    pub r#type: c_int,
    pub scope: c_int,
}

/// A number that a batch may give as a request's input.
#[repr(C)]
pub struct Param {
    pub name: *const c_char,
    pub default_value: f64,
    /// The ends of its range, or NaN if it has none.
    pub low: f64,
    pub high: f64,
}

impl Formulas {
    pub(super) fn new(compiled: dsvm_formula::Formulas) -> Formulas {
        let inputs = compiled
            .inputs()
            .map(|input| {
                (
                    c_string(input.name()),
                    type_to_c(input.shape(), input.ty()),
                    scope_to_c(input.scope()),
                )
            })
            .collect();
        let outputs = compiled.source().outputs().map(c_string).collect();
        let params = compiled.source().params().map(|param| c_string(param.name)).collect();
        Formulas { compiled, inputs, outputs, params }
    }
}

/// Compiles `text`, which messages and results call `name`. It may call the functions of `engine`.
/// The outputs are the `count` formulas named in `outputs`. With none, they are `score`, which comes
/// first if there is such a formula, and those that nothing uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_formulas_new(
    engine: Option<&Engine>,
    schema: Option<&Schema>,
    name: *const c_char,
    text: *const c_char,
    outputs: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<*mut Formulas>>,
) -> Option<Box<Error>> {
    create(out, || {
        let (engine, schema) = (required(engine, "engine")?, required(schema, "schema")?);
        // SAFETY: the header's rules cover all the text.
        let read = |text, name| unsafe { utf8(text, name) };
        // SAFETY: they cover the array too.
        let outputs = unsafe { names(outputs, count) }?;
        let mut source = Source::parse(&engine.0, read(name, "name")?, read(text, "text")?)?;
        if !outputs.is_empty() {
            source = source.with_outputs(&outputs)?;
        }
        Ok(Formulas::new(dsvm_formula::Formulas::load(&source, &schema.0)?))
    })
}

/// # Safety
/// The header's rules must cover the array and its text.
unsafe fn names<'a>(outputs: *const *const c_char, count: usize) -> Result<Vec<&'a str>> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        array(outputs, count, "outputs")?.iter().map(|&output| utf8(output, "output")).collect()
    }
}

/// Makes the same formulas, with each of `outputs` as a further one in every version that defines it,
/// which may be an overlay alone. These are values to log: one that is not finite causes no fallback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_formulas_with_logged(
    formulas: Option<&Formulas>,
    outputs: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<*mut Formulas>>,
) -> Option<Box<Error>> {
    create(out, || {
        // SAFETY: the header's rules cover the array and its text.
        let names = unsafe { names(outputs, count) }?;
        Ok(Formulas::new(required(formulas, "formulas")?.compiled.with_logged(&names)?))
    })
}

/// Reads the `param` at `index`. False if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_formulas_param(
    formulas: Option<&Formulas>,
    index: usize,
    out: Option<&mut MaybeUninit<Param>>,
) -> bool {
    let param = formulas.and_then(|it| it.compiled.source().params().zip(&it.params).nth(index));
    let Some(((param, name), out)) = param.zip(out) else { return false };
    let [low, high] = param.range.unwrap_or([f64::NAN; 2]);
    out.write(Param { name: name.as_ptr(), default_value: param.default, low, high });
    true
}

/// Frees formulas.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_formulas_free(formulas: Option<Box<Formulas>>) {
    free(formulas);
}

/// Reads the input at `index` of those that the formulas need. False if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_formulas_input(
    formulas: Option<&Formulas>,
    index: usize,
    out: Option<&mut MaybeUninit<Input>>,
) -> bool {
    let input = formulas.and_then(|formulas| formulas.inputs.get(index));
    let Some(((name, ty, scope), out)) = input.zip(out) else { return false };
    out.write(Input { name: name.as_ptr(), r#type: *ty, scope: *scope });
    true
}

/// The name of the output at `index`, or NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_formulas_output(formulas: Option<&Formulas>, index: usize) -> *const c_char {
    let output = formulas.and_then(|formulas| formulas.outputs.get(index));
    output.map_or(ptr::null(), |name| name.as_ptr())
}

/// Switches machine code off, or back on, for the next batch: of these formulas, of their base and
/// of all its overlays. The scores are the same either way.
#[unsafe(no_mangle)]
pub extern "C" fn dsvm_formulas_set_jit_enabled(
    formulas: Option<&Formulas>,
    is_enabled: bool,
) -> Option<Box<Error>> {
    guard(|| {
        required(formulas, "formulas")?.compiled.set_jit_enabled(is_enabled);
        Ok(())
    })
}

/// # Safety
/// The pointers in `batch` must be as its comments say.
unsafe fn explain(
    formulas: Option<&Formulas>,
    batch: Option<&Batch>,
    item: usize,
) -> Result<Explanation> {
    let formulas = &required(formulas, "formulas")?.compiled;
    // SAFETY: the caller's promise is the same.
    unsafe { Room::default().with_batch(batch, |batch| Ok(formulas.explain(batch, item)?)) }
}

/// Gives every value that `item` had on the way to its scores, a line for each. It is too slow for
/// every request. Free it with `dsvm_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_formulas_explain(
    formulas: Option<&Formulas>,
    batch: Option<&Batch>,
    item: usize,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the batch.
    create_string(out, || Ok(unsafe { explain(formulas, batch, item) }?.to_string()))
}

/// The same as `{"steps": [{"name", "formula", "is_output", "type", "value"}]}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dsvm_formulas_explain_json(
    formulas: Option<&Formulas>,
    batch: Option<&Batch>,
    item: usize,
    out: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<Error>> {
    // SAFETY: the header's rules cover the batch.
    create_string(out, || Ok(unsafe { explain(formulas, batch, item) }?.to_json()))
}
