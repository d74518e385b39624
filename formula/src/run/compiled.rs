//! Plans together with the program that runs their scripts.

use std::sync::atomic::{AtomicBool, Ordering};

use dsvm::background::{Lock, Locked};
use dsvm::foreign::Handle;
use dsvm::{Diagnostics, Engine, Instance, Program};
use dsvm_compiler::host::{HostSignature, HostType};

use crate::graph::{Op, Results};
use crate::plan::{self, Plan, Script};
use crate::source::Parsed;
use crate::{Schema, ScoreError};

pub struct Compiled {
    pub kernels: Vec<Kernel>,
    pub program: Program,
    /// The instances that no thread is using. Kept here, they go when the code does.
    idle: Lock<Vec<Instance>>,
    is_jit_enabled: AtomicBool,
}

pub struct Kernel {
    pub plan: Plan,
    pub entries: Vec<Handle>,
    pub results: Results,
    pub code: String,
}

impl Compiled {
    pub fn new(
        parsed: &Parsed,
        schema: &Schema,
        plans: Vec<(Plan, Script, Results)>,
    ) -> Result<Compiled, Diagnostics> {
        let mut engine = Engine::clone(&parsed.engine);
        let frames = plans.iter().map(|(_, script, _)| (&*script.frame.0, script.frame.1.clone()));
        for (name, layout) in plan::element_layouts(schema).into_iter().chain(frames) {
            // SAFETY: only `Execution` hands the script these structs, and it fills each frame by its
            // plan, with columns that `binding` has checked against this schema.
            unsafe { engine.add_foreign_layout(name, layout) }
                .map_err(|error| parsed.failure(&error))?;
        }
        // SAFETY: the script writes only to slots, each of which is an allocation of its own, and
        // within one function `Storage` gives a slot to one value.
        unsafe { engine.assume_disjoint_spans() };

        let is_native =
            |plan: &Plan| plan.graph.ids().any(|id| matches!(plan.graph[id].op, Op::Native(_)));
        if plans.iter().any(|(plan, ..)| is_native(plan)) {
            super::register_natives(&mut engine).map_err(|error| parsed.failure(&error))?;
        }
        let text: String = plans.iter().map(|(_, script, _)| &*script.text).collect();
        let program = parsed.functions.compile(engine, &text)?;
        let kernel = |(plan, script, results): (Plan, Script, _)| {
            let target = Box::new(HostType::Struct(script.frame.0));
            let params = vec![HostType::Pointer { target, is_const: false }];
            let signature = HostSignature { params, result: HostType::Void };
            let entries = script
                .entries
                .iter()
                .map(|name| program.foreign_function_of(name, signature.clone()));
            let entries =
                entries.collect::<Result<_, _>>().map_err(|error| parsed.failure(&error))?;
            Ok(Kernel { plan, entries, results, code: script.text })
        };
        let kernels = plans.into_iter().map(kernel).collect::<Result<_, Diagnostics>>()?;
        // A script whose globals cannot start is refused now, and the first request finds one ready.
        let first = Instance::new(&program).map_err(|error| parsed.failure(&error))?;
        Ok(Compiled {
            kernels,
            program,
            idle: Lock::new(vec![first]),
            is_jit_enabled: AtomicBool::new(true),
        })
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
