//! Carries out [`Plans`]: converts or copies a value, and the objects that it reaches.
//!
//! The old objects are only read, so a failure half way loses nothing. Each new object is stored in
//! its owner before anything else is allocated, and filled later from a list of work.

use std::sync::Arc;

use dsvm_compiler::conversion::{Plan, PlanId, Plans, Run};
use dsvm_compiler::service::{LENGTH_OFFSET, ListHeader, MapHeader, MapLayout, Storage};
use dsvm_compiler::symbols::Literal;
use foldhash::HashMap;

use super::key::Key;
use super::map::{self, Map};
use super::{Frozen, List, Outcome, allocate, bulk};
use crate::host::Address;
use crate::machine::Machine;

pub struct Converter<'a> {
    machine: &'a Machine,
    plans: &'a Plans,
    /// When thawing, the only objects that are copied.
    only: Option<&'a Frozen>,
    /// The new object for each old one, so that sharing and cycles are kept.
    converted: HashMap<(u64, PlanId), Address>,
    /// The objects that are still to be filled: the plan, the old one and the new one.
    waiting: Vec<(PlanId, Address, Address)>,
}

fn plus(address: Address, bytes: u64) -> Address {
    Address(address.0 + bytes)
}

/// The offsets of the old and the new value, for each of `run`.
pub(super) fn offsets(run: &Run) -> impl Iterator<Item = [u64; 2]> {
    (0..u64::from(run.count)).map(|at| {
        [0, 1].map(|side| u64::from(run.offsets[side]) + at * u64::from(run.strides[side]))
    })
}

impl<'a> Converter<'a> {
    pub fn new(machine: &'a Machine, plans: &'a Plans, only: Option<&'a Frozen>) -> Converter<'a> {
        Converter { machine, plans, only, converted: HashMap::default(), waiting: Vec::new() }
    }

    /// # Safety
    /// `old` and `new` must lead to values of the plan's two types, which the collector can reach
    /// for as long as this converter is used. `new` must be all zeros or, when thawing, be `old`.
    pub unsafe fn convert(&mut self, plan: PlanId, old: Address, new: Address) -> Outcome<()> {
        // SAFETY: the caller vouches for the first value, and `value` for what it adds to the list.
        unsafe {
            self.value(plan, old, new)?;
            while let Some((plan, old, new)) = self.waiting.pop() {
                self.object(plan, old, new)?;
            }
        }
        Ok(())
    }

    /// It recurses only as deep as structs and arrays nest.
    unsafe fn value(&mut self, plan: PlanId, old: Address, new: Address) -> Outcome<()> {
        self.machine.check_for_stop()?;
        let header = |size: usize| Storage { size: size as u32, has_pointers: true };
        // SAFETY: the plan describes what lies at both addresses, which the caller vouches for.
        unsafe {
            match &self.plans[plan] {
                Plan::Bytes(_) if old.0 == new.0 => {}
                Plan::Bytes(size) => bulk::copy(self.machine, new, old, *size as usize)?,
                Plan::Number(number) => {
                    let ([old_size, new_size], mut bytes) = (number.sizes(), [0; 8]);
                    old.pointer::<u8>().copy_to(bytes.as_mut_ptr(), old_size);
                    bytes = number.convert(u64::from_le_bytes(bytes)).to_le_bytes();
                    new.pointer::<u8>().copy_from(bytes.as_ptr(), new_size);
                }
                Plan::Parts(runs) => runs.iter().try_for_each(|run| self.run(run, old, new))?,
                Plan::Choice(choices) => {
                    let (tag, fields) = &choices[old.pointer::<u32>().read() as usize];
                    new.pointer::<i32>().write(*tag);
                    fields.iter().try_for_each(|run| self.run(run, old, new))?
                }
                Plan::Default { empty, literals } => {
                    self.value(*empty, old, new)?;
                    literals.iter().for_each(|&(offset, literal)| {
                        self.write(literal, plus(new, offset.into()))
                    });
                }
                Plan::Empty(size) => {
                    new.pointer::<Address>().write(allocate(self.machine, header(*size as usize))?)
                }
                Plan::Ref { storage, .. } => self.handle(plan, *storage, old, new)?,
                Plan::List { .. } => {
                    self.handle(plan, header(size_of::<ListHeader>()), old, new)?
                }
                Plan::Map { .. } => self.handle(plan, header(size_of::<MapHeader>()), old, new)?,
            }
        }
        Ok(())
    }

    unsafe fn write(&self, literal: Literal, to: Address) {
        // SAFETY: the caller vouches that a value of the literal's type lies there.
        unsafe {
            match literal {
                Literal::Number { bits, size } => {
                    to.pointer::<u8>().copy_from(bits.to_le_bytes().as_ptr(), size as usize)
                }
                Literal::Text { start, length } => {
                    let data = self.machine.program.module.data.as_ptr().expose_provenance() as u64;
                    to.pointer::<u64>().write(data + u64::from(start));
                    plus(to, LENGTH_OFFSET.into()).pointer::<u32>().write(length);
                }
            }
        }
    }

    unsafe fn run(&mut self, run: &Run, old: Address, new: Address) -> Outcome<()> {
        // SAFETY: the caller vouches that the run lies at both addresses.
        unsafe {
            match self.plans[run.plan] {
                Plan::Bytes(size) if run.strides == [size; 2] && old.0 != new.0 => {
                    let [old, new] =
                        [plus(old, run.offsets[0].into()), plus(new, run.offsets[1].into())];
                    bulk::copy(self.machine, new, old, size as usize * run.count as usize)
                }
                _ => offsets(run).try_for_each(|[from, to]| {
                    self.value(run.plan, plus(old, from), plus(new, to))
                }),
            }
        }
    }

    /// Gives the handle at `new` an object in place of the one at `old`.
    unsafe fn handle(
        &mut self,
        plan: PlanId,
        storage: Storage,
        old: Address,
        new: Address,
    ) -> Outcome<()> {
        // SAFETY: the caller vouches that it is a handle.
        let object = unsafe { old.pointer::<Address>().read() };
        let is_shared = object.0 == 0 || self.only.is_some_and(|frozen| !frozen.contains(object));
        let replacement = match self.converted.get(&(object.0, plan)) {
            _ if is_shared => object,
            Some(&known) => known,
            None => {
                let replacement = allocate(self.machine, storage)?;
                self.waiting.push((plan, object, replacement));
                self.converted.insert((object.0, plan), replacement);
                replacement
            }
        };
        // SAFETY: likewise.
        unsafe { new.pointer::<Address>().write(replacement) };
        Ok(())
    }

    unsafe fn object(&mut self, plan: PlanId, old: Address, new: Address) -> Outcome<()> {
        // SAFETY: `handle` made `new` for this plan, from a live `old`, and stored it in its owner.
        unsafe {
            match self.plans[plan] {
                Plan::Ref { target, .. } => self.value(target, old, new),
                Plan::List { old_stride, storage, element } => {
                    let (ListHeader { data, length, .. }, list) =
                        (List::at(old).header(), List::at(new));
                    list.resize(self.machine, storage, None, length as usize)?;
                    let run = Run {
                        offsets: [0, 0],
                        strides: [old_stride, storage.size],
                        count: length,
                        plan: element,
                    };
                    self.run(&run, Address(data), Address(list.header().data))
                }
                Plan::Map { old: ref old_layout, new: ref layout, key, value } => {
                    self.map([key, value], map::entries(old_layout, old), layout, new)
                }
                _ => unreachable!("only a handle has an object"),
            }
        }
    }

    unsafe fn map(
        &mut self,
        [key_plan, value_plan]: [PlanId; 2],
        mut entries: impl Iterator<Item = [Address; 2]>,
        layout: &Arc<MapLayout>,
        new: Address,
    ) -> Outcome<()> {
        let machine = self.machine;
        let key = allocate(machine, Storage { size: layout.key_size, has_pointers: true })?;
        // SAFETY: the caller vouches for both maps. The new key is built in pinned memory of its size,
        // and a value's place is filled before the next insertion can move it.
        machine.with_pinned(key.0 as usize, || unsafe {
            entries.try_for_each(|[old_key, old_value]| {
                bulk::clear(machine, key, layout.key_size as usize)?;
                self.value(key_plan, old_key, key)?;
                let value = Map::at(layout, new)?.insert(machine, Key::at(layout, key))?;
                self.value(value_plan, old_value, value)
            })
        })
    }
}
