//! The objects that `const` globals reach, and deep copies of them.
//!
//! The compiler says where a value *may* be such an object. Only here is it known whether it is.

use dsvm_compiler::bytecode::{Import, Module};
use dsvm_compiler::conversion::{Plan, PlanId, Plans, Purpose, Run};
use dsvm_compiler::service::{ListHeader, Service, Storage};
use dsvm_compiler::symbols::TypeIndex;
use foldhash::{HashMap, HashSet};

use super::convert::{Converter, offsets};
use super::{List, Outcome, allocate, bulk, map};
use crate::host::Address;
use crate::machine::Machine;

/// How to copy the types that one program thaws, and those of its `const` globals.
pub struct Thawing {
    plans: Plans,
    by_type: HashMap<TypeIndex, PlanId>,
}

impl Thawing {
    /// There is none for a program that copies nothing.
    pub fn of(module: &Module) -> Option<Thawing> {
        let uses = module.imports.iter().filter_map(|import| match *import {
            Import::Service(Service::Thaw(ty)) => Some((ty, true)),
            Import::Service(Service::Freeze { ty, may_be_shared }) => Some((ty, may_be_shared)),
            _ => None,
        });
        uses.clone().find(|&(_, copies)| copies)?;
        let types: Vec<_> = uses.map(|(ty, _)| ty).collect();
        let (plans, ids) = Plans::new([module; 2], types.iter().map(|&ty| [ty; 2]), Purpose::Copy);
        let ids = ids.into_iter().map(|id| id.expect("every type converts to itself"));
        Some(Thawing { plans, by_type: types.into_iter().zip(ids).collect() })
    }
}

/// The addresses of one instance's frozen objects. Its globals keep them alive.
#[derive(Default)]
pub struct Frozen(HashSet<u64>);

impl Frozen {
    pub fn contains(&self, object: Address) -> bool {
        self.0.contains(&object.0)
    }

    /// Adds all that `value`, which `plan` describes, reaches.
    unsafe fn add(
        &mut self,
        machine: &Machine,
        plans: &Plans,
        plan: PlanId,
        value: u64,
    ) -> Outcome<()> {
        let run = |plan, stride, count| Run { offsets: [0; 2], strides: [stride; 2], count, plan };
        let mut waiting = vec![(run(plan, 0, 1), value)];
        while let Some((next, start)) = waiting.pop() {
            if let Plan::Bytes(_) = plans[next.plan] {
                continue;
            }
            for [offset, _] in offsets(&next) {
                machine.check_for_stop()?;
                let value = Address(start + offset);
                // SAFETY: the plan describes the value. The caller vouches for the first, and this for the others.
                unsafe {
                    let mut object = || {
                        Some(value.pointer::<Address>().read())
                            .filter(|it| it.0 != 0 && self.0.insert(it.0))
                    };
                    match plans[next.plan] {
                        Plan::Parts(ref parts) => {
                            waiting.extend(parts.iter().map(|&part| (part, value.0)))
                        }
                        Plan::Choice(ref choices) => {
                            let (_, fields) = &choices[value.pointer::<u32>().read() as usize];
                            waiting.extend(fields.iter().map(|&field| (field, value.0)));
                        }
                        Plan::Ref { target, .. } if let Some(object) = object() => {
                            waiting.push((run(target, 0, 1), object.0))
                        }
                        Plan::List { old_stride, element, .. } if let Some(list) = object() => {
                            let ListHeader { data, length, .. } = List::at(list).header();
                            waiting.push((run(element, old_stride, length), data));
                        }
                        Plan::Map { ref old, key, value, .. } if let Some(map) = object() => {
                            let parts = map::entries(old, map)
                                .flat_map(|entry| [key, value].into_iter().zip(entry));
                            waiting.extend(parts.map(|(plan, part)| (run(plan, 0, 1), part.0)));
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }
}

/// # Safety
/// `global` must be the address of a global of `ty`, which has just been given its value.
pub(super) unsafe fn freeze(
    machine: &Machine,
    ty: TypeIndex,
    may_be_shared: bool,
    global: Address,
) -> Outcome<()> {
    let Some(Thawing { plans, by_type }) = &machine.program.thawing else { return Ok(()) };
    let (plan, size) = (by_type[&ty], machine.program.module.outline(ty).size);
    // SAFETY: the caller vouches for the global, and the plan is that of its type. The pinned copy keeps
    // the original objects alive until the global has its own.
    unsafe {
        if may_be_shared {
            let original = allocate(machine, Storage { size, has_pointers: true })?;
            machine.with_pinned(original.0 as usize, || {
                bulk::copy(machine, original, global, size as usize)?;
                bulk::clear(machine, global, size as usize)?;
                Converter::new(machine, plans, None).convert(plan, original, global)
            })?;
        }
        machine.frozen.borrow_mut().add(machine, plans, plan, global.0)
    }
}

/// # Safety
/// `value` must be the address of a writable value of `ty`, in which the collector looks.
pub(super) unsafe fn thaw(machine: &Machine, ty: TypeIndex, value: Address) -> Outcome<()> {
    let thawing = machine.program.thawing.as_ref().expect("the program has this import");
    let frozen = machine.frozen.borrow();
    // SAFETY: the caller vouches for the value, and the globals keep what it refers to now alive.
    unsafe {
        Converter::new(machine, &thawing.plans, Some(&frozen)).convert(
            thawing.by_type[&ty],
            value,
            value,
        )
    }
}
