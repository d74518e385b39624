//! The public face of `#[derive(Expose)]`.

use crate::host::cross::Cross;

/// A struct that scripts use in place, or an enum whose constants they see. Derive it.
///
/// ```
/// use dsvm::{Engine, Expose, Instance};
///
/// #[derive(Expose)]
/// #[repr(u8)]
/// enum Kind { Book, Game }
///
/// #[derive(Expose)]
/// #[repr(C)]
/// struct Item<'a> { kind: Kind, title: &'a str, price: f64 }
///
/// let source = "void discount(Item *item) { if (item->kind == Game && len(item->title) > 3) item->price /= 2; }";
/// let program = Engine::new().expose::<Item>()?.compile("a.ds", source)?;
/// let discount = program.function::<(&mut Item,), ()>("discount")?;
///
/// let title = String::from("Chess");
/// let mut item = Item { kind: Kind::Game, title: &title, price: 30.0 };
/// Instance::new(&program)?.call(&discount, (&mut item,))?;
/// assert_eq!(item.price, 15.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// | A field of type | Is to a script |
/// |---|---|
/// | A number, `bool`, an exposed struct, an array of those | The same, in place |
/// | An exposed enum | That enum. A cast that gives no variant fails when it is stored |
/// | `&T`, `Box<T>`, either in an `Option` | A `const T *` |
/// | `&[T]`, `Vec<T>` | A `span<const T>` |
/// | `&str`, `String` | A `string_view` |
///
/// | Attribute | On | Does |
/// |---|---|---|
/// | `#[dsvm(name = "...")]` | A type, a field, a variant | Gives it another name in scripts |
/// | `#[dsvm(read_only)]` | A field | Makes it `const` |
/// | `#[dsvm(skip)]` | A field | Hides it, whatever its type |
/// | `#[dsvm(opaque)]` | Any type | Makes it a handle: scripts only pass pointers to it around |
///
/// A script can make and copy a struct only if every field is visible, writable and in place, and
/// each enum has a variant that is zero.
///
/// A struct needs `#[repr(C)]`:
///
/// ```compile_fail
/// #[derive(dsvm::Expose)]
/// struct Item { price: f64 }
/// ```
///
/// An attribute in the wrong place is an error, and is never ignored:
///
/// ```compile_fail
/// #[derive(dsvm::Expose)]
/// #[repr(C)]
/// #[dsvm(read_only)]
/// struct Item { price: f64 }
/// ```
///
/// It cannot hide a place in which a host function could leave a short-lived borrow:
///
/// ```compile_fail
/// #[derive(dsvm::Expose)]
/// #[dsvm(opaque)]
/// struct Stash<'a>(std::cell::Cell<&'a i32>);
/// ```
///
/// And what is only shared cannot be lent for writing:
///
/// ```compile_fail,E0277
/// # let program = dsvm::Engine::new().compile("a.ds", "void clear(int *p) { *p = 0; }").unwrap();
/// let clear = program.function::<(&mut i32,), ()>("clear").unwrap();
/// dsvm::Instance::new(&program).unwrap().call(&clear, (&7,));
/// ```
#[diagnostic::on_unimplemented(note = "write `#[derive(dsvm::Expose)]` on it")]
pub trait Expose: Cross {}
