//! Plans together with the program that runs their scripts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dsvm::background::{Lock, Locked};
use dsvm::foreign::Handle;
use dsvm::{Diagnostics, Instance, Program};
use dsvm_compiler::host::{HostSignature, HostStruct, HostType};
use sha2::{Digest, Sha256};

use crate::graph::{Op, Path};
use crate::plan::{self, Plan, Script};
use crate::source::Parsed;
use crate::{Schema, ScoreError};

/// One version's code, which others may share, and its path through each plan of that.
pub struct Route {
    pub compiled: Arc<Compiled>,
    pub paths: Vec<Path>,
}

pub struct Compiled {
    /// One for each kernel: for batches in which nothing is missing, and then for the others.
    pub plans: Vec<Plan>,
    pub code: Arc<Code>,
}

pub struct Code {
    pub program: Program,
    /// For each kernel.
    pub entries: Vec<Vec<Handle>>,
    frames: Vec<(String, HostStruct)>,
    /// Of its text.
    digest: [u8; 32],
    /// The instances that no thread is using. Kept here, they go when the code does.
    idle: Lock<Vec<Instance>>,
    is_jit_enabled: AtomicBool,
}

impl Compiled {
    /// If it is to replace `older`, it keeps that one's code where it can, and otherwise starts as hot.
    pub fn new(
        parsed: &Parsed,
        schema: &Schema,
        kernels: Vec<(Plan, Script)>,
        older: Option<&Compiled>,
    ) -> Result<Compiled, Diagnostics> {
        let (plans, scripts): (Vec<_>, Vec<_>) = kernels.into_iter().unzip();
        let text: String = scripts.iter().map(|script| &*script.text).collect();
        let older = older.map(|it| &it.code);
        if let Some(code) = older.filter(|code| code.is_of(&text, &scripts)) {
            return Ok(Compiled { plans, code: Arc::clone(code) });
        }
        let is_native =
            |plan: &Plan| plan.graph.ids().any(|id| matches!(plan.graph[id].op, Op::Native(_)));
        let code = Code::new(parsed, schema, &text, &scripts, plans.iter().any(is_native))?;
        // The names of a kernel's functions start with that of its frame.
        for (prefix, _) in &code.frames {
            if older.is_some_and(|it| it.program.foreign_has_compiled(prefix)) {
                code.program.foreign_compile(prefix);
            }
        }
        Ok(Compiled { plans, code: Arc::new(code) })
    }
}

impl Code {
    fn new(
        parsed: &Parsed,
        schema: &Schema,
        text: &str,
        scripts: &[Script],
        has_natives: bool,
    ) -> Result<Code, Diagnostics> {
        let mut engine = parsed.engine.clone();
        let frames: Vec<_> = scripts.iter().map(|script| script.frame.clone()).collect();
        let layouts = frames.iter().map(|(name, layout)| (&**name, layout.clone()));
        for (name, layout) in plan::element_layouts(schema).into_iter().chain(layouts) {
            // SAFETY: only `Execution` hands the script these structs, and it fills each frame by its
            // plan, with columns that `binding` has checked against this schema.
            unsafe { engine.add_foreign_layout(name, layout) }
                .map_err(|error| parsed.failure(&error))?;
        }
        // SAFETY: the script writes only to slots, each of which is an allocation of its own, and
        // within one function `Storage` gives a slot to one value.
        unsafe { engine.assume_disjoint_spans() };
        if has_natives {
            super::register_natives(&mut engine).map_err(|error| parsed.failure(&error))?;
        }

        let program = parsed.functions.compile(engine, text)?;
        let entries = |script: &Script| {
            let target = Box::new(HostType::Struct(script.frame.0.clone()));
            let params = vec![HostType::Pointer { target, is_const: false }];
            let signature = HostSignature { params, result: HostType::Void };
            let entry = |name: &String| program.foreign_function_of(name, signature.clone());
            script.entries.iter().map(entry).collect()
        };
        let entries = scripts.iter().map(entries).collect::<Result<_, _>>();
        let entries = entries.map_err(|error| parsed.failure(&error))?;
        // A script whose globals cannot start is refused now, and the first request finds one ready.
        let first = Instance::new(&program).map_err(|error| parsed.failure(&error))?;
        Ok(Code {
            program,
            entries,
            frames,
            digest: Sha256::digest(text).into(),
            idle: Lock::new(vec![first]),
            is_jit_enabled: AtomicBool::new(true),
        })
    }

    fn is_of(&self, text: &str, scripts: &[Script]) -> bool {
        self.frames.iter().eq(scripts.iter().map(|script| &script.frame))
            && self.digest[..] == Sha256::digest(text)[..]
    }

    pub fn idle(&self) -> Locked<'_, Vec<Instance>> {
        self.idle.lock()
    }

    pub fn with_instance<T>(
        &self,
        is_jit_enabled: bool,
        run: impl FnOnce(&mut Instance) -> Result<T, ScoreError>,
    ) -> Result<T, ScoreError> {
        let mut idle = self.idle();
        if self.is_jit_enabled.swap(is_jit_enabled, Ordering::Relaxed) != is_jit_enabled {
            self.program.set_jit_enabled(is_jit_enabled);
        }
        let spare = idle.pop();
        drop(idle);
        let mut instance =
            spare.map_or_else(|| Instance::new(&self.program), Ok).map_err(ScoreError::Limit)?;
        let outcome = run(&mut instance);
        self.idle().push(instance);
        outcome
    }
}
