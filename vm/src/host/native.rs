//! The forms in which machine code passes values to Rust and back.

use dsvm_compiler::scalar::{as_f32, from_f32};

use crate::{ErrorKind, RuntimeError};

/// A type that the C convention passes as the JIT passes one script value.
pub trait Native: Copy + Default {
    /// How many of the interpreter's registers it takes.
    const WIDTH: usize = 1;
    /// How many of the machine's integer registers it takes.
    const INTEGERS: usize = Self::WIDTH;

    fn from_registers(registers: [u64; 2]) -> Self;
    fn to_registers(self) -> [u64; 2];
}

/// One address.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Address(pub u64);

impl Address {
    /// That of `value`, for reading.
    #[inline]
    pub fn of<T>(value: &T) -> Address {
        Address(std::ptr::from_ref(value).expose_provenance() as u64)
    }

    /// That of `value`, for writing too.
    #[inline]
    pub fn of_mut<T>(value: &mut T) -> Address {
        Address(std::ptr::from_mut(value).expose_provenance() as u64)
    }

    /// Where its target is, and whether there is one.
    #[inline]
    pub fn elements(self) -> (u64, u64) {
        (self.0, (self.0 != 0).into())
    }

    /// The one that lies `bytes` further on.
    #[inline]
    pub fn plus(self, bytes: usize) -> Address {
        Address(self.0 + bytes as u64)
    }

    /// The same, as a pointer.
    #[inline]
    pub fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0 as usize)
    }
}

/// A span or a string, in registers and in memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Pair {
    pub address: Address,
    /// Only the low half counts, as a script's memory has nothing in the other.
    pub length: u64,
}

impl Pair {
    /// # Safety
    /// A script's span or text must lie at `place`.
    #[inline]
    pub unsafe fn at(place: Address) -> Pair {
        // SAFETY: the caller vouches for both parts. Nothing may have written the bytes after them.
        let (address, length) =
            unsafe { (place.pointer::<Address>().read(), place.plus(8).pointer::<u32>().read()) };
        Pair { address, length: length.into() }
    }

    #[inline]
    pub fn of<T>(elements: &[T]) -> Pair {
        Pair {
            address: Address(elements.as_ptr().expose_provenance() as u64),
            length: elements.len() as u64,
        }
    }

    #[inline]
    pub fn of_mut<T>(elements: &mut [T]) -> Pair {
        Pair {
            address: Address(elements.as_mut_ptr().expose_provenance() as u64),
            length: elements.len() as u64,
        }
    }

    /// Where its elements are, and how many.
    #[inline]
    pub fn elements(self) -> (u64, u64) {
        (self.address.0, self.length as u32 as u64)
    }

    /// A span from the host, unless it is longer than a script's can be.
    #[inline]
    pub fn checked(self) -> Result<Pair, RuntimeError> {
        let too_long = || {
            RuntimeError::new(
                ErrorKind::OutOfRange,
                format!("a span cannot have length {}", self.length),
            )
        };
        (self.length <= i32::MAX as u64).then_some(self).ok_or_else(too_long)
    }

    /// # Safety
    /// It must be a span of `T`s that lives, and that nothing else uses, for `'a`.
    #[inline]
    pub unsafe fn as_mut_slice<'a, T>(self) -> &'a mut [T] {
        match self.length as u32 {
            0 => &mut [],
            // SAFETY: the caller vouches for it, and only an empty span can be null.
            length => unsafe {
                std::slice::from_raw_parts_mut(self.address.pointer(), length as usize)
            },
        }
    }

    /// # Safety
    /// It must be a span of `T`s that lives, and does not change, for `'a`.
    #[inline]
    pub unsafe fn as_slice<'a, T>(self) -> &'a [T] {
        match self.length as u32 {
            0 => &[],
            // SAFETY: the caller vouches for it, and only an empty span can be null.
            length => unsafe {
                std::slice::from_raw_parts(self.address.pointer(), length as usize)
            },
        }
    }
}

macro_rules! natives {
    ($($ty:ty { $($more:item)* } |$registers:pat_param| $from:expr, |$value:pat_param| $to:expr;)*) => {$(
        impl Native for $ty {
            $($more)*

            #[inline]
            fn from_registers($registers: [u64; 2]) -> Self {
                $from
            }

            #[inline]
            fn to_registers(self) -> [u64; 2] {
                let $value = self;
                $to
            }
        }
    )*};
}

natives! {
    () { const WIDTH: usize = 0; } |_| (), |()| [0, 0];
    u64 {} |[bits, _]| bits, |bits| [bits, 0];
    f32 { const INTEGERS: usize = 0; } |[bits, _]| as_f32(bits), |value| [from_f32(value), 0];
    f64 { const INTEGERS: usize = 0; } |[bits, _]| f64::from_bits(bits), |value| [value.to_bits(), 0];
    Address {} |[bits, _]| Address(bits), |Address(bits)| [bits, 0];
    Pair { const WIDTH: usize = 2; } |[address, length]| Pair { address: Address(address), length }, |pair| [pair.address.0, pair.length];
}

/// The registers of a call from the interpreter: its arguments, and then its results.
pub struct Window {
    first: *mut u64,
    next: *mut u64,
}

impl Window {
    #[inline]
    pub fn new(first: *mut u64) -> Window {
        Window { first, next: first }
    }

    /// The first register.
    pub fn start(&self) -> *mut u64 {
        self.first
    }

    /// # Safety
    /// The next argument must be a `T`.
    #[inline]
    pub unsafe fn take<T: Native>(&mut self) -> T {
        let mut registers = [0; 2];
        // SAFETY: the caller vouches that the window has these registers.
        unsafe {
            self.next.copy_to_nonoverlapping(registers.as_mut_ptr(), T::WIDTH);
            self.next = self.next.add(T::WIDTH);
        }
        T::from_registers(registers)
    }

    /// # Safety
    /// The call's result must be a `T`.
    #[inline]
    pub unsafe fn give<T: Native>(self, result: T) {
        // SAFETY: the verifier checked that the window has room for the result.
        unsafe { self.first.copy_from_nonoverlapping(result.to_registers().as_ptr(), T::WIDTH) }
    }
}
