//! The objects that `const` globals reach, and deep copies of them.
//!
//! The compiler says where a value *may* be such an object. Only here is it known whether it is.

use dsvm_compiler::bytecode::{Import, Module};
use dsvm_compiler::conversion::{Plan, PlanId, Plans, Purpose, Run};
use dsvm_compiler::service::{ListHeader, Service};
use dsvm_compiler::symbols::TypeIndex;
use foldhash::{HashMap, HashSet};

use super::convert::{Converter, offsets};
use super::{List, Outcome, map};
use crate::host::Address;
use crate::machine::Machine;

/// How to copy the types that one program thaws, and those of its `const` globals.
pub struct Thawing {
    plans: Plans,
    by_type: HashMap<TypeIndex, PlanId>,
}

impl Thawing {
    /// There is none for a program that thaws nothing.
    pub fn of(module: &Module) -> Option<Thawing> {
        let thawed = module.imports.iter().filter_map(|import| match import {
            Import::Service(Service::Thaw(ty)) => Some(*ty),
            _ => None,
        });
        thawed.clone().next()?;
        let constants =
            module.globals.iter().filter(|global| global.is_const).map(|global| global.ty);
        let types: Vec<_> = thawed.chain(constants).collect();
        let (plans, ids) = Plans::new([module; 2], types.iter().map(|&ty| [ty; 2]), Purpose::Copy);
        let ids = ids.into_iter().map(|id| id.expect("every type converts to itself"));
        Some(Thawing { plans, by_type: types.into_iter().zip(ids).collect() })
    }
}

/// The addresses of one instance's frozen objects. Its globals keep them alive.
#[derive(Default)]
pub struct Frozen(HashSet<u64>);

impl Frozen {
    /// `machine` must have initialised its globals.
    pub fn find(machine: &Machine) -> Outcome<Frozen> {
        let (program, mut frozen) = (&machine.program, Frozen::default());
        let Some(Thawing { plans, by_type }) = &program.thawing else { return Ok(frozen) };
        for global in program.module.globals.iter().filter(|global| global.is_const) {
            let value = machine.globals.expose_provenance() as u64 + u64::from(global.offset);
            // SAFETY: that is where the global lies, and this is the plan for its type.
            unsafe { frozen.add(machine, plans, by_type[&global.ty], value) }?;
        }
        Ok(frozen)
    }

    pub fn contains(&self, object: Address) -> bool {
        self.0.contains(&object.0)
    }

    /// An initialiser can read no variable, so it builds a tree no deeper than the source nests.
    unsafe fn add(
        &mut self,
        machine: &Machine,
        plans: &Plans,
        plan: PlanId,
        value: u64,
    ) -> Outcome<()> {
        machine.check_for_stop()?;
        // SAFETY: the plan describes the value, which the caller vouches for.
        unsafe {
            let mut object = || {
                Some(Address(value).pointer::<Address>().read())
                    .filter(|it| it.0 != 0 && self.0.insert(it.0))
            };
            match plans[plan] {
                Plan::Parts(ref runs) => {
                    runs.iter().try_for_each(|run| self.add_run(machine, plans, run, value))
                }
                Plan::Ref { target, .. } if let Some(object) = object() => {
                    self.add(machine, plans, target, object.0)
                }
                Plan::List { old_stride, element, .. } if let Some(list) = object() => {
                    let ListHeader { data, length, .. } = List::at(list).header();
                    let run = Run {
                        offsets: [0; 2],
                        strides: [old_stride; 2],
                        count: length,
                        plan: element,
                    };
                    self.add_run(machine, plans, &run, data)
                }
                Plan::Map { ref old, key, value, .. } if let Some(map) = object() => {
                    let mut parts = map::entries(old, map)
                        .flat_map(|entry| [key, value].into_iter().zip(entry));
                    parts.try_for_each(|(plan, part)| self.add(machine, plans, plan, part.0))
                }
                _ => Ok(()),
            }
        }
    }

    unsafe fn add_run(
        &mut self,
        machine: &Machine,
        plans: &Plans,
        run: &Run,
        start: u64,
    ) -> Outcome<()> {
        match plans[run.plan] {
            Plan::Bytes(_) => Ok(()),
            // SAFETY: the caller vouches that the run lies at `start`.
            _ => offsets(run).try_for_each(|[offset, _]| unsafe {
                self.add(machine, plans, run.plan, start + offset)
            }),
        }
    }
}

/// # Safety
/// `value` must be the address of a writable value of `ty`, in which the collector looks.
pub(super) unsafe fn thaw(machine: &Machine, ty: TypeIndex, value: Address) -> Outcome<()> {
    let thawing = machine.program.thawing.as_ref().expect("the program has this import");
    // SAFETY: the caller vouches for the value, and the globals keep what it refers to now alive.
    unsafe {
        Converter::new(machine, &thawing.plans, machine.frozen.get()).convert(
            thawing.by_type[&ty],
            value,
            value,
        )
    }
}
