//! The sizes past which the compiler refuses a program.

/// Bytes of source text in one program.
pub const SOURCE_BYTES: usize = 64 << 20;

/// Files in one program.
pub const FILES: usize = 10_000;

/// Bytes of one name.
pub const NAME_BYTES: usize = 255;

/// Numbers and strings in one key of a map.
pub const KEY_PARTS: usize = 256;

/// Levels of brackets, blocks, unary operators and array ranks inside one another.
pub const NESTING: u16 = 256;

/// Parameters of one function.
pub const PARAMETERS: usize = 255;

/// Registers of one function: about one for each scalar variable in scope.
pub const REGISTERS: usize = 1 << 17;

/// Bytes in one array or struct, in one function's frame, and in all globals together.
pub const OBJECT_BYTES: u32 = 1 << 30;

/// The width or precision of one `printf` conversion.
pub const FORMAT_WIDTH: u32 = 4095;

/// Errors reported in one run, and likewise warnings.
pub const DIAGNOSTICS: usize = 30;

/// The most borrows that may have to follow their elements at one place where a list or a map grows.
pub const FOLLOWED_BORROWS: usize = 256;

/// Functions that share one name in one namespace.
pub const OVERLOADS: usize = 1024;

/// Variables that one lambda captures, with those of the lambdas that it captures.
pub const CAPTURES: usize = 255;

/// Namespaces whose names one namespace takes in, by `using` or by `import`.
pub const USED_NAMESPACES: usize = 256;

/// Instances of templates, each of which the one before it needs.
pub const INSTANCE_DEPTH: usize = 120;

/// Instances of templates in one program.
pub const INSTANCES: usize = 50_000;

/// Bytes of source text that are checked for those instances.
pub const INSTANCE_BYTES: usize = 16 << 20;
