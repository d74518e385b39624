//! The public face of `#[derive(Expose)]`.

use crate::host::cross::Cross;

/// A struct, a newtype or an enum that scripts can use. Derive it.
///
/// ```
/// use dsvm::{Engine, Expose, Instance};
///
/// #[derive(Expose)]
/// #[repr(u8)]
/// enum Kind { Book, Game }
///
/// #[derive(Expose)]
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
/// | A newtype, such as `struct UserId(u64)` | What it wraps, under its name |
/// | An exposed enum | An enum or, if it has fields, a `variant`. Unnamed fields are `value`, or `value0`, `value1`... |
/// | `&T`, `Box<T>` of a struct, either in an `Option` | A `const T *` |
/// | `&str`, `String`, other text | A `string_view` |
/// | `&[T]`, `Vec<T>` of what lies in place | A `span<const T>` |
/// | `Option<T>` | An `optional<T>` |
/// | Any other `Vec<T>`, `VecDeque<T>` | A `List<T>` |
/// | `HashMap<K, V>`, `BTreeMap<K, V>`; their sets | A `Map<K, V>`; a `Map<K, bool>` |
/// | `Arc<T>`, any other `Box<T>` | The `T`, which for a struct is behind a `Ref` |
/// | `serde_json::Value`, with the feature `json` | A `Json` |
/// | `Weak<T>` | A `Handle<T>` |
///
/// | Attribute | On | Does |
/// |---|---|---|
/// | `#[dsvm(name = "...")]` | A type, a field, a variant | Gives it another name in scripts |
/// | `#[dsvm(read_only)]` | A field | Makes it `const` |
/// | `#[dsvm(skip)]` | A field | Hides it, whatever its type |
/// | `#[dsvm(opaque)]` | Any type | Hides all of it: scripts only pass pointers to it around |
///
/// What is lent is read where it lies. A script can also make and copy a struct that has no lifetime, and
/// no field that is skipped or read-only. [`methods`](crate::methods) exposes an `impl` block.
///
/// A field that cannot cross must be skipped:
///
/// ```compile_fail,E0277
/// #[derive(dsvm::Expose)]
/// struct Log { file: std::fs::File }
/// ```
///
/// An attribute in the wrong place is an error, and is never ignored:
///
/// ```compile_fail
/// #[derive(dsvm::Expose)]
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
