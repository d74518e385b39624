//! What the C library and the formulas are built on: bindings whose types are known only at run time.
//!
//! Nothing here is stable. Values travel as the interpreter's registers do: a span or a string takes
//! two, its address and its length.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;

use dsvm_compiler::host::{self, FieldKind, HostEnum, HostSignature, HostStruct, HostType};
use dsvm_compiler::scalar::from_f32;
use dsvm_jit::abi::CodeAddress;
use smallvec::SmallVec;

use crate::host::{Callable, Native, Pair, Registry, Return, Types, Window, expose, script_error};
use crate::machine::Machine;
use crate::program::{Export, Request, Versions};
use crate::services::Text;
use crate::{
    BindingError, Caller, Engine, ErrorKind, Instance, JitMode, Program, Resolver, RuntimeError,
};

type Registered = Result<(), BindingError>;

/// One field of a C struct.
pub struct Field<'a> {
    /// Such as `const double weights[3]`.
    pub declaration: &'a str,
    pub offset: usize,
    /// For text or a span, the offset and the type of its length.
    pub length: Option<(usize, &'a str)>,
}

/// A number for a constant, before it is converted to its declared type.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

fn small(value: usize) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

/// Makes the registers of a value from C what a script expects of a `ty`.
fn tidy(ty: &HostType, registers: &mut [u64]) -> Result<(), RuntimeError> {
    match registers {
        [bits] => *bits = ty.seen().normalize(*bits).unwrap_or(*bits),
        [0, length] if *length > 0 => {
            return Err(RuntimeError::new(
                ErrorKind::NullPointer,
                "a span that is not empty cannot be null",
            ));
        }
        [address, length] => _ = Pair::from_registers([*address, *length]).checked()?,
        _ => {}
    }
    Ok(())
}

/// Makes the register of a script's `ty` what C expects: an `unsigned` has zeros above it.
fn for_c(ty: &HostType, bits: u64) -> u64 {
    if *ty == HostType::U32 { bits as u32 as u64 } else { bits }
}

/// A script's `int` is any number, and the host's enum only some.
fn enum_values(engine: &Engine, signature: &HostSignature) -> Vec<(usize, String, Vec<i32>)> {
    let mut register = 0;
    let describe = |ty: &HostType| {
        register += ty.width();
        let HostType::Enum(name) = ty else { return None };
        let Some(host::HostItem::Enum(definition)) = engine.registry.interface.get(name) else {
            return None;
        };
        Some((
            register - 1,
            name.clone(),
            definition.variants.iter().map(|variant| variant.1).collect(),
        ))
    };
    signature.params.iter().filter_map(describe).collect()
}

/// The offsets of the address and of the length in a `&str`.
pub fn str_layout() -> [u32; 2] {
    let field = <&str as expose::Field>::describe(&mut Types::default(), "text", 0, true);
    let FieldKind::Length { offset, .. } = field.kind else { unreachable!("text has a length") };
    [field.offset, offset]
}

/// The layout of an exposed struct, with each enum as its integer.
pub fn layout_of<T: expose::Expose>() -> Result<HostStruct, BindingError> {
    let mut registry = Registry::default();
    let ty = registry.with_types(T::script_type)?;
    let item = |name: &str| registry.interface.get(name);
    let (HostType::Struct(_), Some(host::HostItem::Struct(layout))) =
        (&ty, ty.struct_name().and_then(item))
    else {
        return Err(BindingError::Invalid(format!("`{ty}` is not a struct")));
    };
    let mut layout = layout.clone();
    for field in &mut layout.fields {
        if let HostType::Enum(name) = &field.ty
            && let Some(host::HostItem::Enum(definition)) = item(name)
        {
            field.ty = definition.storage.clone();
        }
    }
    Ok(layout)
}

impl Engine {
    #[doc(hidden)]
    pub fn foreign_interface(&self) -> &host::Interface {
        &self.registry.interface
    }

    #[doc(hidden)]
    pub fn foreign_resolver(&self) -> Option<&Arc<dyn Resolver>> {
        self.resolver.as_ref()
    }

    #[doc(hidden)]
    pub fn foreign_jit_mode(&self) -> JitMode {
        self.settings.tiers.mode
    }

    /// # Safety
    /// In a function whose name starts with `prefix`, what a loop writes through one span it must
    /// reach through no other.
    #[doc(hidden)]
    pub unsafe fn assume_disjoint_spans(&mut self, prefix: &'static str) {
        self.settings.tiers.options.disjoint_prefix = Some(prefix);
    }

    /// # Safety
    /// `layout` must be true of every such struct that a script is given.
    #[doc(hidden)]
    pub unsafe fn add_foreign_layout(&mut self, name: &str, layout: HostStruct) -> Registered {
        Ok(self.registry.interface.add_struct(name, layout)?)
    }

    /// # Safety
    /// The description must be true of every such struct that a script is given.
    #[doc(hidden)]
    pub unsafe fn add_foreign_struct(
        &mut self,
        name: &str,
        size: usize,
        align: usize,
        is_complete: bool,
        fields: &[Field<'_>],
    ) -> Registered {
        let interface = &mut self.registry.interface;
        let describe = |field: &Field<'_>| {
            let mut described = host::parse_field(interface, field.declaration)?;
            described.offset = small(field.offset);
            if let Some((offset, ty)) = field.length {
                described.kind = FieldKind::Length {
                    offset: small(offset),
                    ty: host::parse_type(interface, ty)?,
                };
            }
            Ok(described)
        };
        let fields = fields.iter().map(describe).collect::<Result<_, host::Refusal>>()?;
        Ok(interface.add_struct(
            name,
            HostStruct { size: small(size), align: small(align), is_complete, fields },
        )?)
    }

    #[doc(hidden)]
    pub fn add_foreign_enum(
        &mut self,
        name: &str,
        storage: &str,
        variants: Vec<(String, i32)>,
    ) -> Registered {
        let interface = &mut self.registry.interface;
        Ok(interface.add_enum(
            name,
            HostEnum { storage: host::parse_type(interface, storage)?, variants },
        )?)
    }

    #[doc(hidden)]
    pub fn add_foreign_constant(&mut self, declaration: &str, value: Number) -> Registered {
        let interface = &mut self.registry.interface;
        let host::HostField { name, ty, .. } = host::parse_field(interface, declaration)?;
        let bits = match (&ty, value) {
            (HostType::F64, Number::Real(value)) => value.to_bits(),
            (HostType::F32, Number::Real(value)) => from_f32(value as f32),
            (HostType::U32, Number::Integer(value @ 0..=0xffff_ffff)) => value as i32 as u64,
            (HostType::F32 | HostType::F64 | HostType::U32, _) | (_, Number::Real(_)) => {
                return Err(BindingError::Invalid(format!(
                    "the value of `{name}` is not a `{ty}`"
                )));
            }
            (_, Number::Integer(value)) => value as u64,
        };
        Ok(interface.add_number(&name, ty, bits)?)
    }

    #[doc(hidden)]
    pub fn foreign_signature(&self, prototype: &str) -> Result<HostSignature, BindingError> {
        Ok(host::parse_function(&self.registry.interface, prototype)?.1)
    }

    /// Registers `callback`, which finds its arguments in the registers that it is given and leaves
    /// its result in the first. Text must come from [`Caller::copy_text`], or outlive the call.
    ///
    /// # Safety
    /// It must leave a valid value of the prototype's result type.
    #[doc(hidden)]
    pub unsafe fn add_foreign_callback(
        &mut self,
        prototype: &str,
        callback: impl Fn(Caller<'_>, &mut [u64]) -> Result<(), Box<dyn Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Registered {
        let (name, signature) = host::parse_function(&self.registry.interface, prototype)?;
        let callable = self.foreign_callable(&signature, callback)?;
        self.registry.add_function(name, signature, callable)
    }

    fn foreign_callable(
        &self,
        signature: &HostSignature,
        callback: impl Fn(Caller<'_>, &mut [u64]) -> Result<(), Box<dyn Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Result<Callable, BindingError> {
        if signature
            .params
            .iter()
            .chain([&signature.result])
            .any(|ty| matches!(ty, HostType::List(_)))
        {
            return Err(BindingError::Invalid("a list cannot cross to C; pass a span".to_owned()));
        }
        let (enums, HostSignature { params, result }) =
            (enum_values(self, signature), signature.clone());
        Ok(Callable::variadic(move |machine, window: &mut Window| {
            let types = params.iter().flat_map(|ty| std::iter::repeat_n(ty, ty.width()));
            // SAFETY: the verifier matched the window to the signature.
            let mut registers: SmallVec<[u64; 16]> =
                types.map(|ty| for_c(ty, unsafe { window.take() })).collect();
            if let Some((at, name, _)) =
                enums.iter().find(|(at, _, values)| !values.contains(&(registers[*at] as i32)))
            {
                return Err(RuntimeError::new(
                    ErrorKind::OutOfRange,
                    format!("{} is not a `{name}`", registers[*at] as i32),
                ));
            }
            registers.extend([0; 2]);
            callback(Caller(machine), &mut registers).map_err(script_error)?;
            tidy(&result, &mut registers[..result.width()])?;
            // SAFETY: the window has room for the result, whose validity the registrant vouched for.
            unsafe { window.start().copy_from_nonoverlapping(registers.as_ptr(), result.width()) };
            Ok(())
        }))
    }

    /// Registers a C function, which compiled scripts call with nothing in between.
    ///
    /// # Safety
    /// It must have that prototype, with a pointer and a `size_t` for each span or text, and return
    /// a valid value without unwinding.
    #[doc(hidden)]
    pub unsafe fn add_foreign_function(
        &mut self,
        prototype: &str,
        function: unsafe extern "C" fn(),
    ) -> Registered {
        let (name, signature) = host::parse_function(&self.registry.interface, prototype)?;
        let is_float = |ty: &HostType| matches!(ty, HostType::F32 | HostType::F64);
        let floats: Vec<bool> = signature
            .params
            .iter()
            .flat_map(|ty| std::iter::repeat_n(is_float(ty), ty.width()))
            .collect();
        if signature.result.width() > 1
            || floats.len() > dsvm_jit::MOST_C_ARGUMENTS
            || !dsvm_jit::IS_SYSTEM_V
        {
            return Err(BindingError::Invalid(format!(
                "`{name}` cannot be called directly; register it as a callback"
            )));
        }
        let (code, returns_float) = (CodeAddress(function as usize), is_float(&signature.result));
        let mut callable = self.foreign_callable(&signature, move |_, registers| {
            // SAFETY: the registrant vouched for the prototype, which the registers follow.
            let (integer, float) = unsafe {
                dsvm_jit::call_c(code, floats.iter().copied().zip(registers.iter().copied()))
            };
            registers[0] = if returns_float { float.to_bits() } else { integer };
            Ok(())
        })?;
        if enum_values(self, &signature).is_empty() {
            callable = callable.or_plain(code);
        }
        self.registry.add_function(name, signature, callable)
    }
}

/// A script's function, looked up by its prototype.
pub struct Handle(Arc<Export>);

impl Handle {
    fn new(versions: &Versions, prototype: &str) -> Result<Handle, BindingError> {
        let (name, mut signature) = host::parse_function(&host::Interface::default(), prototype)?;
        // A name that is not one of the host's structs is an enum, which is an `int`.
        for ty in signature.params.iter_mut().chain([&mut signature.result]) {
            if let HostType::Struct(name) = ty {
                *ty = HostType::Enum(std::mem::take(name));
            }
        }
        versions
            .export(Request { name: name.to_owned(), signature, identities: Vec::new() })
            .map(Handle)
    }

    /// The types that it was looked up with.
    pub fn signature(&self) -> &HostSignature {
        &self.0.request.signature
    }

    /// How many registers a call needs.
    pub fn window_len(&self) -> usize {
        let HostSignature { params, result } = &self.0.request.signature;
        params.iter().map(HostType::width).sum::<usize>().max(result.width())
    }

    unsafe fn call(&self, machine: &Machine, window: &mut [u64]) -> Result<(), RuntimeError> {
        let HostSignature { params, result } = &self.0.request.signature;
        let mut at = 0;
        for ty in params {
            tidy(ty, &mut window[at..at + ty.width()])?;
            at += ty.width();
        }
        // SAFETY: the callers pass on their own callers' promise about the window.
        unsafe { machine.call_export(&self.0, window) }?;
        if let Some(first) = window.first_mut() {
            *first = for_c(result, *first);
        }
        Ok(())
    }
}

impl Program {
    /// The script's functions, each with its type if a host could call it.
    #[doc(hidden)]
    pub fn foreign_functions(&self) -> Vec<(String, Option<HostSignature>)> {
        let linked = self.0.current().linked;
        let own = linked.module.functions.iter().filter(|function| !function.is_library);
        own.map(|function| (function.name.clone(), function.for_host.clone())).collect()
    }

    #[doc(hidden)]
    pub fn foreign_function(&self, prototype: &str) -> Result<Handle, BindingError> {
        Handle::new(&self.0, prototype)
    }
}

impl Instance {
    /// # Safety
    /// `window` must hold valid arguments, and be [`Handle::window_len`] long.
    #[doc(hidden)]
    pub unsafe fn call_foreign(
        &mut self,
        state: &mut dyn Any,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        self.with_state(state, |instance| {
            // SAFETY: the caller's promise is the same.
            instance.run(&function.0, |machine| unsafe { function.call(machine, window) })
        })
    }
}

impl Caller<'_> {
    #[doc(hidden)]
    pub fn foreign_function(&self, prototype: &str) -> Result<Handle, BindingError> {
        Handle::new(&self.0.versions, prototype)
    }

    /// # Safety
    /// As for [`Instance::call_foreign`].
    #[doc(hidden)]
    pub unsafe fn call_foreign(
        &mut self,
        function: &Handle,
        window: &mut [u64],
    ) -> Result<(), RuntimeError> {
        // SAFETY: the caller's promise is the same.
        self.0.reenter(|| unsafe { function.call(self.0, window) })
    }

    /// The registers of a new string, which lives until the instance next allocates.
    #[doc(hidden)]
    pub fn copy_text(&self, text: &[u8]) -> Result<[u64; 2], RuntimeError> {
        Ok(Text::copy(self.0, text)?.put(self.0)?.to_registers())
    }
}
