//! Compiled programs, and handles to their functions.

use std::fmt::{self, Write};
use std::marker::PhantomData;
use std::sync::Arc;

use dsvm_compiler::Compilation;
use dsvm_compiler::bytecode::{self, FunctionId, Verified};
use dsvm_compiler::host::HostSignature;
use dsvm_compiler::source::SourceMap;
use dsvm_jit::Unit;
use dsvm_jit::abi::HostEntry;

use crate::engine::Settings;
use crate::host::Callable;
use crate::tiering::CodeCache;
use crate::{Arguments, BindingError, Diagnostics, Engine, Value};

/// A compiled script. Clones share its bytecode and machine code, across threads too.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Linked>);

/// Bytecode with everything that it needs to run. Machine code holds addresses into this.
pub struct Linked {
    pub module: Verified,
    pub sources: Arc<SourceMap>,
    pub imports: Box<[HostEntry]>,
    pub code: CodeCache,
    pub settings: Settings,
    warnings: Diagnostics,
    /// Owns what `imports` point to.
    _callables: Vec<Callable>,
}

/// A form that a program takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The syntax tree.
    Ast,
    /// The interpreter's instructions.
    Bytecode,
    /// The JIT's optimised SSA form.
    Ir,
    /// x86-64 instructions.
    #[cfg(feature = "disassemble")]
    Asm,
}

impl Program {
    pub(crate) fn new(engine: &Engine, compilation: Compilation) -> Result<Program, Diagnostics> {
        let sources = Arc::new(compilation.sources);
        let diagnostics = Diagnostics::new(Arc::clone(&sources), compilation.diagnostics);
        let Some(module) = compilation.module else { return Err(diagnostics) };
        let callables: Vec<_> =
            module.imports.iter().map(|import| engine.registry.link(import)).collect();
        let linked = Arc::new(Linked {
            imports: callables.iter().map(Callable::entry).collect(),
            code: CodeCache::new(&module),
            settings: engine.settings.clone(),
            warnings: diagnostics,
            _callables: callables,
            module,
            sources,
        });
        linked.compile_if_eager();
        Ok(Program(linked))
    }

    /// The compiler's warnings.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// Looks up the function `name`, which must take the tuple `A` and return `R`.
    ///
    /// ```
    /// let program = dsvm::Engine::new().compile("a.ds", "long twice(int n) { return 2L * n; }")?;
    /// assert!(program.function::<(i32,), i64>("twice").is_ok());
    /// assert!(program.function::<(i32,), i32>("twice").is_err());
    /// # Ok::<(), dsvm::Diagnostics>(())
    /// ```
    pub fn function<A: Arguments, R: Value>(
        &self,
        name: &str,
    ) -> Result<Function<A, R>, BindingError> {
        let module = &self.0.module;
        let id = module.function_ids().find(|&id| module.function(id).name == name);
        let id = id.ok_or_else(|| BindingError::NoSuchFunction(name.to_owned()))?;
        let expected = HostSignature { params: A::types(), result: R::TYPE }.to_string();
        let found = module.function(id).source_type.clone();
        if expected != found {
            return Err(BindingError::WrongSignature { name: name.to_owned(), expected, found });
        }
        Ok(Function { program: Arc::clone(&self.0), id, signature: PhantomData })
    }

    /// A listing of the program at `stage`, for people to read. Its format may change.
    pub fn dump(&self, stage: Stage) -> String {
        let linked = &*self.0;
        match stage {
            Stage::Ast => dsvm_compiler::dump_syntax(&linked.sources)
                .unwrap_or_else(|error| error.to_string()),
            Stage::Bytecode => bytecode::disassemble(&linked.module, &linked.sources),
            Stage::Ir => self.dump_functions(|unit| dsvm_jit::dump_ir(&linked.module, unit)),
            #[cfg(feature = "disassemble")]
            Stage::Asm => self.dump_functions(|unit| {
                Ok(dsvm_jit::compile(linked.linkage(), unit)?.disassemble())
            }),
        }
    }

    fn dump_functions(&self, listing: impl Fn(Unit) -> Result<String, dsvm_jit::Error>) -> String {
        let mut text = String::new();
        for function in self.0.module.function_ids() {
            let body = listing(Unit { function, entry_loop: None })
                .unwrap_or_else(|error| format!("  ; {error}\n"));
            let name = &self.0.module.function(function).name;
            writeln!(text, "{name}: ; function{}\n{body}", function.0)
                .expect("a string takes any text");
        }
        text
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.0.sources.files()[0].name()).finish()
    }
}

/// A script's function whose type has been checked, for [`Instance::call`](crate::Instance::call).
pub struct Function<A, R> {
    pub(crate) program: Arc<Linked>,
    pub(crate) id: FunctionId,
    signature: PhantomData<fn(A) -> R>,
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        Function { program: Arc::clone(&self.program), ..*self }
    }
}

impl<A, R> fmt::Debug for Function<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.program.module.function(self.id).name).finish()
    }
}
