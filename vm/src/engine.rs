//! What scripts may call, and how they are run.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::host::{Constant, HostFunction, Registry};
use crate::process::Reservation;
use crate::program::Linked;
use crate::ship::AotLibrary;
use crate::tiering::{Policy, TierEvent};
use crate::{BindingError, Diagnostics, Expose, Interface, JitMode, Program, Resolver, Tuning};

/// Addresses are reserved in proportion to the limits, and there are only so many.
const LARGEST_LIMIT: usize = usize::MAX >> (usize::BITS / 2 - 8);

/// Compiles scripts against the host's bindings.
///
/// A script can reach nothing but what is registered here. Changing an engine does not affect the
/// programs that it has already compiled.
#[derive(Clone, Default)]
pub struct Engine {
    pub(crate) registry: Registry,
    pub(crate) resolver: Option<Arc<dyn Resolver>>,
    pub(crate) aot_libraries: Vec<Arc<AotLibrary>>,
    pub(crate) settings: Settings,
}

#[derive(Clone)]
pub struct Settings {
    pub tiers: Policy,
    pub stack_bytes: usize,
    pub memory_bytes: usize,
    pub timeout: Option<Duration>,
    pub times_calls: bool,
    pub allows_state_reset: bool,
    pub has_disjoint_spans: bool,
    pub checks_accesses: bool,
    pub always_collects: bool,
}

impl Settings {
    /// When the timeout, if there is one, ends work that begins now.
    pub fn deadline_from_now(&self) -> Option<Instant> {
        self.timeout.and_then(|timeout| Instant::now().checked_add(timeout))
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            tiers: Policy::default(),
            stack_bytes: 64 << 20,
            memory_bytes: 512 << 20,
            timeout: None,
            times_calls: false,
            allows_state_reset: false,
            has_disjoint_spans: false,
            checks_accesses: false,
            always_collects: false,
        }
    }
}

impl Engine {
    /// An engine with no bindings, no output, and the JIT in [`JitMode::Auto`].
    pub fn new() -> Engine {
        Engine::default()
    }

    /// Lets scripts call `function` by `name`. Several may share a name if their parameters differ.
    ///
    /// It may return a `Result`, whose error the script can catch, unless it is a
    /// [`Halt`](crate::Halt). If it panics, the panic
    /// passes through the script and goes on in the host.
    ///
    /// ```
    /// let mut engine = dsvm::Engine::new();
    /// engine.register("clamp01", |x: f64| x.clamp(0.0, 1.0))?;
    /// engine.register("to_byte", |x: i32| u8::try_from(x))?;
    /// assert!(engine.register("clamp01", |_: f64| 0).is_err());
    /// # Ok::<(), dsvm::BindingError>(())
    /// ```
    pub fn register<Shape>(
        &mut self,
        name: &str,
        function: impl HostFunction<Shape>,
    ) -> Result<&mut Engine, BindingError> {
        self.registry.add_binding(name, function.into_binding())?;
        Ok(self)
    }

    /// Gives scripts a constant: a number, a `bool` or a `&str`.
    pub fn constant(
        &mut self,
        name: &str,
        value: impl Constant,
    ) -> Result<&mut Engine, BindingError> {
        value.add_to(&mut self.registry.interface, name)?;
        Ok(self)
    }

    /// Lets scripts name the struct or enum `T`, and those that it contains or points to.
    ///
    /// The types in a registered function's signature are exposed with it.
    pub fn expose<T: Expose>(&mut self) -> Result<&mut Engine, BindingError> {
        self.registry.with_types(T::copy_type)?;
        Ok(self)
    }

    /// Says what the function, constant or type `name` is for, in the [declarations](Engine::declarations).
    /// The doc comments of derived types and of their methods get there by themselves.
    pub fn document(&mut self, name: &str, text: &str) -> &mut Engine {
        self.registry.interface.add_comment(name, text);
        self
    }

    /// All that is registered, as the text of a `.dsi` file. With that, an
    /// [`Interface`] or the command's `--host` compiles scripts without the host.
    pub fn declarations(&self) -> String {
        self.registry.interface.to_string()
    }

    /// A copy of all that is registered, with which to build bytecode files and C.
    pub fn interface(&self) -> Interface {
        Interface(self.registry.interface.clone())
    }

    /// Lets scripts call `printf`, `print`, `puts` and `putchar`. These write to standard output,
    /// unless [`Instance::set_output`](crate::Instance::set_output) says otherwise.
    pub fn allow_output(&mut self) -> &mut Engine {
        self.registry.interface.allows_output = true;
        self
    }

    /// Keeps the JIT's code to AVX2, even where the processor has AVX-512. Results are the same.
    pub fn avoid_avx512(&mut self) -> &mut Engine {
        let cpu = &mut self.settings.tiers.options.cpu;
        *cpu = (*cpu).min(dsvm_jit::Cpu::Avx2);
        self
    }

    /// Chooses when scripts are compiled to machine code.
    pub fn set_jit(&mut self, mode: JitMode) -> &mut Engine {
        self.settings.tiers.mode = mode;
        self.settings.tiers.options.is_for_debugging = mode == JitMode::Debug;
        self
    }

    /// Changes what counts as hot under [`JitMode::Auto`].
    pub fn set_tuning(&mut self, tuning: Tuning) -> &mut Engine {
        self.settings.tiers.tuning = tuning;
        self
    }

    /// Tells `observer`, perhaps on another thread, whenever code moves between tiers.
    pub fn on_tier_event(
        &mut self,
        observer: impl Fn(&TierEvent) + Send + Sync + 'static,
    ) -> &mut Engine {
        self.settings.tiers.observer = Some(Arc::new(observer));
        self
    }

    /// Names all machine code from now on in `/tmp/perf-PID.map`, where `perf` looks for it.
    pub fn write_perf_map(&mut self) -> io::Result<&mut Engine> {
        let _delay = crate::background::delay_forks();
        self.settings.tiers.perf_map = Some(Arc::new(dsvm_jit::PerfMap::open()?));
        Ok(self)
    }

    /// Counts the time of calls towards [`Program::timings`]. Each then reads the clock and takes
    /// a lock.
    pub fn time_calls(&mut self) -> &mut Engine {
        self.settings.times_calls = true;
        self
    }

    /// Sets how much stack a script may use, in bytes. The default is 64 MiB.
    ///
    /// An instance has its own stacks, so this does not depend on the calling thread's, and only
    /// the part that is used takes memory.
    pub fn set_stack_limit(&mut self, bytes: usize) -> &mut Engine {
        self.settings.stack_bytes =
            bytes.clamp(1, LARGEST_LIMIT).next_multiple_of(Reservation::UNIT);
        self
    }

    /// Sets how much memory each instance may use, in bytes. The default is 512 MiB.
    ///
    /// It covers the heap, the globals and the stack. Past it, a call fails with
    /// [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory), which a script cannot catch.
    pub fn set_memory_limit(&mut self, bytes: usize) -> &mut Engine {
        self.settings.memory_bytes = bytes.min(LARGEST_LIMIT);
        self
    }

    /// Makes every call fail with [`ErrorKind::Timeout`](crate::ErrorKind::Timeout) once it has
    /// run this long. The initialisers of globals get as long. There is none by default.
    ///
    /// Each call then reads the clock and takes a lock. For many short calls,
    /// [`Instance::set_deadline`](crate::Instance::set_deadline) is cheaper.
    pub fn set_timeout(&mut self, timeout: impl Into<Option<Duration>>) -> &mut Engine {
        self.settings.timeout = timeout.into();
        self
    }

    /// Lets a [reload](Program::reload) to a program of this engine's go ahead when a global cannot
    /// keep its value. That global then starts again from its initialiser.
    ///
    /// ```
    /// let mut engine = dsvm::Engine::new();
    /// let program = engine.compile("a.ds", "long total;")?;
    /// assert!(program.reload(&engine, "a.ds", "string total;").is_err());
    /// assert!(program.reload(engine.allow_state_reset(), "a.ds", "string total;").is_ok());
    /// # Ok::<(), dsvm::Diagnostics>(())
    /// ```
    pub fn allow_state_reset(&mut self) -> &mut Engine {
        self.settings.allows_state_reset = true;
        self
    }

    /// Lets scripts `import` what `resolver` finds, such as [`Files`](crate::Files).
    ///
    /// ```
    /// struct Shared;
    ///
    /// impl dsvm::Resolver for Shared {
    ///     fn resolve(&self, _importer: &str, path: &str) -> std::io::Result<String> {
    ///         if path == "limits" { Ok(path.into()) } else { Err(std::io::ErrorKind::NotFound.into()) }
    ///     }
    ///
    ///     fn read(&self, _name: &str) -> std::io::Result<String> {
    ///         Ok("const int MOST = 10;".into())
    ///     }
    /// }
    ///
    /// let mut engine = dsvm::Engine::new();
    /// assert!(engine.set_resolver(Shared).compile("a.ds", "import \"limits\"; int v[MOST];").is_ok());
    /// ```
    pub fn set_resolver(&mut self, resolver: impl Resolver + 'static) -> &mut Engine {
        self.resolver = Some(Arc::new(resolver));
        self
    }

    /// Collects before every allocation, and overwrites what is freed. For dsvm's own tests.
    #[doc(hidden)]
    pub fn stress_the_collector(&mut self) -> &mut Engine {
        self.settings.always_collects = true;
        self
    }

    /// Makes machine code for the oldest x86-64 processors. For dsvm's own tests.
    #[doc(hidden)]
    pub fn use_only_sse2(&mut self) -> &mut Engine {
        self.settings.tiers.options.cpu = dsvm_jit::Cpu::Sse2;
        self
    }

    /// Makes machine code for AVX-512 on any processor, to be listed and never run. For dsvm's own tests.
    #[doc(hidden)]
    pub fn list_for_avx512(&mut self) -> &mut Engine {
        self.set_jit(JitMode::Off).settings.tiers.options.cpu = dsvm_jit::Cpu::Avx512;
        self
    }

    /// Has machine code assert what the optimiser assumed. For dsvm's own tests.
    #[doc(hidden)]
    pub fn audit_the_optimizer(&mut self) -> &mut Engine {
        self.settings.tiers.options.audits = true;
        self
    }

    /// Has the switch interpreter check each access against its object. For dsvm's own tests.
    #[doc(hidden)]
    pub fn check_accesses(&mut self) -> &mut Engine {
        self.settings.checks_accesses = true;
        self
    }

    /// Keeps every call a call. For dsvm's own tests.
    #[doc(hidden)]
    pub fn never_inline(&mut self) -> &mut Engine {
        self.settings.tiers.options.inlines = false;
        self
    }

    /// Compiles `source`, which messages call `name`.
    pub fn compile(&self, name: &str, source: &str) -> Result<Program, Diagnostics> {
        Linked::build(self, name, source).map(Program::new)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("jit", &self.settings.tiers.mode).finish_non_exhaustive()
    }
}
