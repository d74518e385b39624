//! Giving a model the features of a batch.

use std::ops::Range;

use dsvm_model::{Categories, Column, Contributions, Feature, Items, Predictor, Spare};

use super::cutoff::Cutoff;
use super::lent::is_masked;
use super::text::text_at;
use super::texts::Texts;
use super::{Bound, Scratch};
use crate::batch::{Elements, TextForm};
use crate::graph::{Kind, ModelCall, NodeId, Op, Supply};
use crate::plan::Plan;
use crate::schema::InputId;
use crate::{Batch, Schema, ScoreError, Type};

#[derive(Default)]
pub struct Workspace {
    predictor: Predictor,
    /// For each feature of the model at hand.
    readers: Vec<Reader>,
    /// The items that pass its gate, unless all do.
    chosen: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Reader {
    place: Place,
    /// The address of the byte that says whether the first item is missing, and the step to the next.
    mask: Option<(usize, usize)>,
    /// Whether its numbers are the names of categories.
    is_named: bool,
}

#[derive(Clone, Copy)]
enum Place {
    Constant(f64),
    Numbers {
        ty: Type,
        address: usize,
        stride: usize,
    },
    Text(InputId),
    /// With a stride of one `Long`.
    Interned {
        address: usize,
    },
}

/// Invariant: its readers are of this batch and of slots that are filled, and `chosen` are items of that.
struct Features<'a> {
    features: &'a [Feature],
    readers: &'a [Reader],
    chosen: Option<&'a [u32]>,
    schema: &'a Schema,
    batch: &'a Batch<'a>,
    bound: &'a [Bound],
    texts: &'a Texts,
}

/// A model's node, and the batch that the scratch has been bound to.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub plan: &'a Plan,
    pub node: NodeId,
    pub schema: &'a Schema,
    pub batch: &'a Batch<'a>,
}

impl<'a> Occasion<'a> {
    pub fn call(self) -> &'a ModelCall {
        let Op::Model(call) = &self.plan.graph[self.node].op else {
            unreachable!("it is no model")
        };
        call
    }

    fn input(self, id: InputId, bound: Bound) -> (Place, Option<(usize, usize)>) {
        let (input, records) = (self.schema.input(id), self.batch.records.zip(self.schema.record));
        let (address, stride, mask) = match (bound, input.field.as_ref().zip(records)) {
            (Bound::Column { address, mask }, _) => {
                (address, input.ty.size(), mask.map(|it| (it, 1)))
            }
            (Bound::Field, Some((field, ((start, _), record)))) => {
                let stride = record.size as usize;
                (
                    start + field.offset as usize,
                    stride,
                    field.missing.map(|it| (start + it as usize, stride)),
                )
            }
            _ => return (Place::Constant(f64::NAN), None),
        };
        (
            if input.ty == Type::Text {
                Place::Text(id)
            } else {
                Place::Numbers { ty: input.ty, address, stride }
            },
            mask,
        )
    }

    fn operand(self, position: usize, feature: &Feature, scratch: &Scratch) -> Place {
        let operand = self.plan.graph[self.node].operands[position];
        let (buffer, bits) = (
            || scratch.buffer(self.plan, operand),
            || scratch.read(self.plan, operand, 0).unwrap_or_default(),
        );
        match (self.plan.graph[operand].kind, self.plan.graph[operand].is_per_item) {
            (Kind::Long, true) => {
                Place::Interned { address: buffer().longs.as_ptr().expose_provenance() }
            }
            (Kind::Long, false) => Place::Constant(code_of_interned(
                feature,
                &scratch.lent.texts,
                bits().cast_signed(),
            )),
            (_, true) => Place::Numbers {
                ty: Type::F64,
                address: buffer().doubles.as_ptr().expose_provenance(),
                stride: size_of::<f64>(),
            },
            (_, false) => Place::Constant(f64::from_bits(bits())),
        }
    }

    fn features(
        self,
        scratch: &'a Scratch,
        readers: &'a mut Vec<Reader>,
        chosen: Option<&'a [u32]>,
    ) -> Features<'a> {
        let ModelCall { scoring, supplies } = self.call();
        let features = scoring.model.features();
        readers.resize(
            readers.len().max(features.len()),
            Reader { place: Place::Constant(f64::NAN), mask: None, is_named: false },
        );
        for ((at, feature), &supply) in scoring.features().zip(supplies) {
            let (place, mask) = match supply {
                Supply::Input(id) => self.input(id, scratch.bound[id.0]),
                Supply::Operand(position) => (self.operand(position, feature, scratch), None),
            };
            readers[at] =
                Reader { place, mask, is_named: feature.categories() == Categories::Numbers };
        }
        let Occasion { schema, batch, .. } = self;
        Features {
            features,
            readers,
            chosen,
            schema,
            batch,
            bound: &scratch.bound,
            texts: &scratch.lent.texts,
        }
    }

    /// Fills the node's column.
    pub fn run(
        self,
        scratch: &mut Scratch,
        work: &mut Workspace,
        cutoff: Cutoff<'_>,
    ) -> Result<(), ScoreError> {
        let (gate, len, scoring) =
            (self.plan.graph[self.node].operands[0], self.batch.len, &self.call().scoring);
        work.chosen.clear();
        let is_open = match self.plan.graph[gate].is_per_item {
            true => {
                work.chosen.reserve(len);
                work.chosen.extend(
                    (0..)
                        .zip(&scratch.buffer(self.plan, gate).flags[..len])
                        .filter(|it| *it.1)
                        .map(|it| it.0),
                );
                work.chosen.len() == len
            }
            false => scratch.read(self.plan, gate, 0) == Some(1),
        };
        let features =
            self.features(scratch, &mut work.readers, (!is_open).then_some(&work.chosen));
        let may_go_on = || cutoff.check().is_ok();
        let scores =
            work.predictor.score_while(&scoring.model, &features, scoring.score, may_go_on);
        let Some(scores) = scores else { return cutoff.check() };

        let wanted = scores.chunks_exact(scoring.model.outputs()).map(|all| all[scoring.output]);
        let results = &mut scratch.buffers[self.plan.slot(self.node).0].doubles[..len];
        if is_open {
            results.iter_mut().zip(wanted).for_each(|(result, score)| *result = score);
        } else {
            results.fill(f64::NAN);
            work.chosen
                .iter()
                .zip(wanted)
                .for_each(|(&item, score)| results[item as usize] = score);
        }
        Ok(())
    }

    /// The node's operands must have been kept.
    pub fn contributions(self, scratch: &Scratch, item: usize) -> Option<Contributions> {
        let (scoring, mut readers) = (&self.call().scoring, Vec::new());
        assert!(item < self.batch.len);
        scoring.model.contributions(
            &self.features(scratch, &mut readers, None),
            item,
            scoring.output,
        )
    }
}

fn code_of_interned(feature: &Feature, texts: &Texts, number: i64) -> f64 {
    if number < 0 { f64::NAN } else { feature.code_of_text(texts.interned(number)) }
}

impl Features<'_> {
    #[inline]
    fn in_batch(&self, item: usize) -> usize {
        assert!(item < self.count());
        self.chosen.map_or(item, |chosen| chosen[item] as usize)
    }
}

impl Items for Features<'_> {
    fn count(&self) -> usize {
        self.chosen.map_or(self.batch.len, <[_]>::len)
    }

    #[inline]
    fn value(&self, feature: usize, item: usize) -> f64 {
        let (Reader { place, mask, is_named }, item) = (self.readers[feature], self.in_batch(item));
        let number = |ty, address| Elements { ty, text: TextForm::Str, address, len: 1 };
        // SAFETY: by the invariant each place and mask has this item, as `bind` or the plan has seen to.
        let value = unsafe {
            match place {
                _ if is_masked(mask, item) => f64::NAN,
                Place::Constant(value) => value,
                Place::Numbers { ty, address, stride } => {
                    match (ty, number(ty, address + item * stride).number(0)) {
                        (Type::F32 | Type::F64, bits) => f64::from_bits(bits),
                        (Type::U64, bits) => bits as f64,
                        (_, bits) => bits.cast_signed() as f64,
                    }
                }
                Place::Text(id) => self.features[feature].code_of_text(text_at(
                    self.schema,
                    self.schema.input(id),
                    self.bound[id.0],
                    self.batch,
                    item,
                )),
                Place::Interned { address } => code_of_interned(
                    &self.features[feature],
                    self.texts,
                    number(Type::I64, address).number(item).cast_signed(),
                ),
            }
        };
        if is_named { self.features[feature].code_of_number(value) } else { value }
    }

    fn column<'a>(
        &'a self,
        feature: usize,
        items: Range<usize>,
        spare: &'a mut Spare,
    ) -> Column<'a> {
        assert!(items.end <= self.count());
        match self.readers[feature] {
            Reader { place: Place::Numbers { ty, address, stride }, mask, is_named: false }
                if matches!(ty, Type::F32 | Type::F64) =>
            {
                let reals = Reals { address, stride, mask, chosen: self.chosen };
                // SAFETY: by the invariant it has these items, of this type.
                unsafe {
                    if ty == Type::F32 {
                        reals.column(items, spare, Column::F32, f32::NAN)
                    } else {
                        reals.column(items, spare, Column::F64, f64::NAN)
                    }
                }
            }
            _ => spare.fill(items.map(|item| self.value(feature, item))),
        }
    }
}

/// Floats or doubles, which are the usual features.
struct Reals<'a> {
    address: usize,
    stride: usize,
    mask: Option<(usize, usize)>,
    chosen: Option<&'a [u32]>,
}

impl Reals<'_> {
    /// # Safety
    /// They must be `T`s that are lent for `'a`, and have `items`, as must the mask.
    unsafe fn column<'a, T: dsvm_model::Real>(
        self,
        items: Range<usize>,
        spare: &'a mut Spare,
        in_place: fn(&'a [T]) -> Column<'a>,
        nan: T,
    ) -> Column<'a> {
        let at =
            |item: usize| std::ptr::with_exposed_provenance::<T>(self.address + item * self.stride);
        // SAFETY: the caller's promise is the same.
        unsafe {
            let read = |item| {
                std::hint::select_unpredictable(
                    is_masked(self.mask, item),
                    nan,
                    at(item).read_unaligned(),
                )
            };
            match (self.chosen, self.mask) {
                (Some(chosen), _) => {
                    spare.fill(chosen[items].iter().map(|&item| read(item as usize)))
                }
                (None, None) if self.stride == size_of::<T>() && at(0).is_aligned() => {
                    in_place(std::slice::from_raw_parts(at(items.start), items.len()))
                }
                (None, None) => spare.fill(items.map(|item| at(item).read_unaligned())),
                (None, Some(_)) => spare.fill(items.map(read)),
            }
        }
    }
}
