//! The lists and maps of the batch at hand, and what formulas ask of them.
//!
//! Invariant: every view is valid from [`Lent::prepare`] until the scorer's call returns, and only then
//! is anything asked. Any item may be asked about: one that is missing, or out of range, has nothing.

use std::sync::Arc;

use super::index::{Index, TileKeys};
use super::texts::Texts;
use super::{Bound, Constant, vectors};
use crate::batch::{Collection, Data, Elements, Key, Lists, Rows, TextForm};
use crate::graph::{CollectionId, Declared, Holder, Interval, Metric};
use crate::schema::Input;
use crate::{Batch, Schema, Type};

/// A list of no more than this is scanned.
const FEW: usize = 8;

#[derive(Default)]
pub struct Lent {
    views: Vec<View>,
    /// One for each view, or more.
    searches: Vec<Search>,
    found: Vec<u64>,
    len: usize,
    /// The first item of the tile, from which scripts count.
    pub start: usize,
    pub texts: Texts,
    /// The first item whose embeddings differ in length.
    pub ragged: Option<Ragged>,
}

#[derive(Clone, Copy)]
pub struct Ragged {
    pub node: usize,
    pub item: usize,
    pub lengths: [usize; 2],
}

struct View {
    /// None if it is missing throughout.
    data: Option<Collection>,
    /// The address of a byte for the first item that says whether it is missing, and the step to the next.
    mask: Option<(usize, usize)>,
    constant: Option<Arc<Constant>>,
    is_per_item: bool,
    key: Type,
}

#[derive(Default)]
struct Search {
    index: Index,
    /// The item whose list the index has now.
    built_for: Option<usize>,
    /// For each position, the last `stamp` at which it was counted.
    counted: Vec<u64>,
    stamp: u64,
}

const NOTHING: Elements = Elements { ty: Type::I64, text: TextForm::Str, address: 0, len: 0 };

/// The lists of a field, in the batch's structs.
pub fn lists_of_field(schema: &Schema, input: &Input, batch: &Batch<'_>) -> Option<Lists> {
    let (field, record, (start, _)) = (input.field.as_ref()?, schema.record?, batch.records?);
    let rows = match (&field.kind, field.elements) {
        (dsvm_compiler::host::FieldKind::Length { offset, ty }, _) => Rows::Cells {
            stride: record.size,
            length_at: *offset as i32 - field.offset as i32,
            length_size: ty.scalar_size()? as u8,
        },
        (_, len) => Rows::Even { stride: record.size as usize, len: len? as usize },
    };
    Some(Lists {
        ty: input.ty,
        text: TextForm::Foreign,
        address: start + field.offset as usize,
        count: Some(batch.len),
        rows,
    })
}

/// # Safety
/// `mask` must be the address and the stride of a mask that is still lent, and `item` one of its batch.
#[inline(always)]
pub unsafe fn is_masked(mask: Option<(usize, usize)>, item: usize) -> bool {
    // SAFETY: binding has checked that it covers the batch.
    mask.is_some_and(|(first, step)| unsafe {
        std::ptr::with_exposed_provenance::<u8>(first + item * step).read() != 0
    })
}

impl View {
    fn new(declared: &Declared, schema: &Schema, bound: &[Bound], batch: &Batch<'_>) -> View {
        let mut view = View {
            data: None,
            mask: None,
            constant: None,
            is_per_item: declared.is_per_item,
            key: declared.key(),
        };
        match &declared.holder {
            Holder::Constant(constant) => {
                (view.data, view.constant) = (Some(constant.view()), Some(Arc::clone(constant)))
            }
            &Holder::Input(id) => match bound[id.0] {
                Bound::Collection { position, mask } => {
                    view.data = batch.inputs[position].1.data.as_collection();
                    view.mask = mask.map(|address| (address, 1));
                }
                Bound::Field => {
                    let input = schema.input(id);
                    view.data = lists_of_field(schema, input, batch).map(Collection::List);
                    let flag = input.field.as_ref().and_then(|field| field.missing);
                    let records = batch.records.zip(schema.record).zip(flag);
                    view.mask = records.map(|(((start, _), record), flag)| {
                        (start + flag as usize, record.size as usize)
                    });
                }
                _ => {}
            },
        }
        view
    }
}

impl Data<'_> {
    /// A column serves as a request's list.
    pub(super) fn as_collection(&self) -> Option<Collection> {
        match *self {
            Data::Collection(collection) => Some(collection),
            Data::Column(column) => {
                let text = if column.is_foreign { TextForm::Foreign } else { TextForm::Str };
                Some(Collection::List(Lists {
                    ty: column.ty,
                    text,
                    address: column.address,
                    count: None,
                    rows: Rows::One(column.len),
                }))
            }
            _ => None,
        }
    }
}

impl Lent {
    /// `bound` must be what `bind` has made of `batch`, for all the inputs among `collections`.
    pub fn prepare(
        &mut self,
        collections: &[Declared],
        schema: &Schema,
        bound: &[Bound],
        batch: &Batch<'_>,
    ) {
        self.views.clear();
        self.views.extend(collections.iter().map(|it| View::new(it, schema, bound, batch)));
        self.searches.resize_with(self.searches.len().max(self.views.len()), Search::default);
        self.searches.iter_mut().for_each(|it| it.built_for = None);
        self.texts.clear();
        (self.len, self.start, self.ragged) = (batch.len, 0, None);
    }

    #[inline(always)]
    fn present(&self, id: CollectionId, item: usize) -> Option<&Collection> {
        let view = self.views.get(id.0).filter(|_| item < self.len)?;
        // SAFETY: by the invariant it is lent, and the item has just been checked.
        let is_missing = unsafe { is_masked(view.mask, item) };
        view.data.as_ref().filter(|_| !is_missing)
    }

    /// The elements of a list, or the keys of a map that lies in arrays.
    #[inline(always)]
    fn elements(&self, id: CollectionId, item: usize) -> Option<Elements> {
        // SAFETY: by the invariant it is lent, and `present` has checked the item.
        self.present(id, item)?.lists().first().map(|lists| unsafe { lists.of(item) })
    }

    pub fn key_of_bits(&self, id: CollectionId, bits: i64) -> Key<'static> {
        Key::of_bits(bits.cast_unsigned(), self.views.get(id.0).map_or(Type::I64, |view| view.key))
    }

    pub fn length(&self, id: CollectionId, item: usize) -> usize {
        match self.present(id, item) {
            // SAFETY: as in `elements`.
            Some(Collection::Table(tables)) => unsafe { (tables.kind.len)(tables.of(item)) },
            _ => self.elements(id, item).map_or(0, |all| all.len),
        }
    }

    /// The index of `keys`, which are those of `id` for `item`.
    #[inline(always)]
    fn index(&mut self, id: CollectionId, item: usize, keys: &Elements) -> &Index {
        let (view, search) = (&self.views[id.0], &mut self.searches[id.0]);
        if let Some(constant) = &view.constant {
            return &constant.index;
        }
        let row = Some(if view.is_per_item { item } else { 0 });
        if std::mem::replace(&mut search.built_for, row) != row {
            // SAFETY: by the invariant they are lent until `prepare` next forgets that it was built.
            unsafe { search.index.fill(keys) };
        }
        &search.index
    }

    #[inline(always)]
    fn position(&mut self, id: CollectionId, item: usize, key: Key<'_>) -> Option<usize> {
        let keys = self.elements(id, item)?;
        // Indexing an item's own list would take as long as scanning it.
        if keys.len <= FEW || self.views[id.0].is_per_item {
            // SAFETY: they are lent, and the loop keeps within them.
            return (0..keys.len).find(|&at| unsafe { keys.key(at) } == key);
        }
        self.index(id, item, &keys).find(key)
    }

    #[inline(always)]
    pub fn has(&mut self, id: CollectionId, item: usize, key: Key<'_>) -> bool {
        match self.present(id, item) {
            Some(Collection::Table(tables)) => {
                // SAFETY: as in `elements`.
                unsafe { (tables.kind.get)(tables.of(item), key) }.is_some()
            }
            _ => self.position(id, item, key).is_some(),
        }
    }

    /// Some elements, and the position among them of the one for `key`, which for a list is its position.
    #[inline(always)]
    fn get(&mut self, id: CollectionId, item: usize, key: Key<'_>) -> Option<(Elements, usize)> {
        // SAFETY: as in `elements`.
        let (values, at) = unsafe {
            match (self.present(id, item)?, key) {
                (Collection::List(lists), Key::Integer(at)) => {
                    (lists.of(item), usize::try_from(at).ok()?)
                }
                (Collection::List(_), Key::Text(_)) => return None,
                (Collection::Map([_, values]), _) => {
                    (values.of(item), self.position(id, item, key)?)
                }
                (Collection::Table(tables), _) => {
                    let (address, (ty, text)) =
                        ((tables.kind.get)(tables.of(item), key)?, tables.kind.value);
                    (Elements { ty, text, address, len: 1 }, 0)
                }
            }
        };
        (at < values.len).then_some((values, at))
    }

    /// The bits of the number for `key`.
    #[inline(always)]
    pub fn number(&mut self, id: CollectionId, item: usize, key: Key<'_>) -> Option<u64> {
        // SAFETY: `get` has checked the position.
        self.get(id, item, key).map(|(values, at)| unsafe { values.number(at) })
    }

    pub fn text(&mut self, id: CollectionId, item: usize, key: Key<'_>) -> &[u8] {
        let found = self.get(id, item, key).filter(|(values, _)| values.ty == Type::Text);
        // SAFETY: `get` has checked the position.
        found.map_or(&[], |(values, at)| unsafe { values.text(at) })
    }

    /// The bits of the number for each key of a tile, or else `absent`. Where it `only_tests`, each number is 1.
    /// What is the same for all items is looked at once.
    pub fn search_each<'k>(
        &mut self,
        (id, only_tests, absent): (CollectionId, bool, u64),
        keys: TileKeys<'_, impl Iterator<Item = &'k [u8]>>,
    ) -> &[u64] {
        let (start, View { is_per_item, key: ty, .. }) = (self.start, &self.views[id.0]);
        let (ty, shared) = (*ty, self.present(id, start).copied().filter(|_| !is_per_item));
        let mut found = std::mem::take(&mut self.found);
        found.clear();
        // SAFETY: as in `elements`, and an index gives only positions of the keys, which binding has
        // checked to be as many as the values.
        unsafe {
            match (shared, keys) {
                (Some(Collection::Table(tables)), TileKeys::Integers(keys)) if !only_tests => {
                    (tables.kind.numbers)(tables.address, keys, absent, &mut found);
                }
                (Some(Collection::Map([all, _]) | Collection::List(all)), keys) if only_tests => {
                    self.index(id, 0, &all.of(0))
                        .find_each(keys, &mut found, |at| at.is_some().into());
                }
                (Some(Collection::Map([all, values])), keys) => {
                    let (values, index) = (values.of(0), self.index(id, 0, &all.of(0)));
                    match values.ty {
                        Type::F64 | Type::I64 | Type::U64 => {
                            let words = values.as_slice::<u64>();
                            index.find_each(keys, &mut found, |at| {
                                at.map_or(absent, |at| words[at])
                            });
                        }
                        _ => index.find_each(keys, &mut found, |at| {
                            at.map_or(absent, |at| values.number(at))
                        }),
                    }
                }
                (_, keys) => {
                    let each = |(item, key)| match only_tests {
                        true => self.has(id, item, key).into(),
                        false => self.number(id, item, key).unwrap_or(absent),
                    };
                    match keys {
                        TileKeys::Integers(all) => found.extend(
                            (start..)
                                .zip(all.iter().map(|&it| Key::of_bits(it as u64, ty)))
                                .map(each),
                        ),
                        TileKeys::Texts(all) => {
                            found.extend((start..).zip(all.map(Key::Text)).map(each))
                        }
                    }
                }
            }
        }
        self.found = found;
        &self.found
    }

    /// How many different elements both lists have.
    pub fn overlap(&mut self, mut ids: [CollectionId; 2], item: usize) -> usize {
        // The second is indexed, which for one of the request is done once.
        if self.views.get(ids[0].0).is_some_and(|view| !view.is_per_item) {
            ids.reverse();
        }
        let [walked, indexed] = ids.map(|id| self.elements(id, item).unwrap_or(NOTHING));
        if walked.len == 0 || indexed.len == 0 {
            return 0;
        }
        let search = &mut self.searches[ids[1].0];
        search.stamp += 1;
        let (stamp, mut counted) = (search.stamp, std::mem::take(&mut search.counted));
        counted.resize(counted.len().max(indexed.len), 0);
        let range = if indexed.ty == Type::U64 { Interval::UNSIGNED } else { Interval::SIGNED };
        let index = self.index(ids[1], item, &indexed);
        // SAFETY: they are lent, and the loop keeps within them.
        let keys = (0..walked.len).map(|at| unsafe { walked.key(at) });
        let found = keys
            .filter(|key| !matches!(*key, Key::Integer(it) if !range.contains(it)))
            .filter_map(|key| index.find(key));
        let count = found.filter(|&at| std::mem::replace(&mut counted[at], stamp) != stamp).count();
        self.searches[ids[1].0].counted = counted;
        count
    }

    /// Measures the embeddings of the items from `first` on. `node` is only for the error, which waits for the end of the batch.
    pub fn measure(
        &mut self,
        (metric, ids): (Metric, [CollectionId; 2]),
        node: usize,
        first: usize,
        results: &mut [f64],
    ) {
        let side = |id: CollectionId| match self.views.get(id.0)? {
            &View { data: Some(Collection::List(lists)), mask, .. } => Some((lists, mask)),
            _ => None,
        };
        let is_in_batch = first.checked_add(results.len()).is_some_and(|end| end <= self.len);
        let (Some((a, mask_of_a)), Some((b, mask_of_b)), true) =
            (side(ids[0]), side(ids[1]), is_in_batch)
        else {
            return results.fill(f64::NAN);
        };
        if let (Some((stride_of_a, len)), Some((stride_of_b, len_of_b)), None) =
            (a.rows.even(), b.rows.even(), mask_of_a.or(mask_of_b))
            && len == len_of_b
        {
            let row = move |lists: Lists, stride, at| Elements {
                address: lists.address + (first + at) * stride,
                len,
                ..NOTHING
            };
            let lists = move |at| Some([row(a, stride_of_a, at), row(b, stride_of_b, at)]);
            // SAFETY: as below, and these are the lists that `Lists::of` gives.
            return unsafe { vectors::measure_each(metric, [a.ty, b.ty], results, lists) };
        }
        let ragged = &mut self.ragged;
        // SAFETY: by the invariant they are lent, and the items have just been checked.
        unsafe {
            vectors::measure_each(
                metric,
                [a.ty, b.ty],
                results,
                #[inline(always)]
                move |at| {
                    let item = first + at;
                    if is_masked(mask_of_a, item) || is_masked(mask_of_b, item) {
                        return None;
                    }
                    let [a, b] = [a.of(item), b.of(item)];
                    if a.len != b.len && ragged.is_none_or(|first| item < first.item) {
                        *ragged = Some(Ragged { node, item, lengths: [a.len, b.len] });
                    }
                    (a.len == b.len).then_some([a, b])
                },
            );
        }
    }

    /// A list or a map for people, of which a long one is cut short.
    pub fn describe(&self, id: CollectionId, item: usize) -> String {
        const SHOWN: usize = 5;
        let (length, lists) =
            (self.length(id, item), self.present(id, item).map_or(&[][..], Collection::lists));
        if lists.is_empty() {
            return format!("a map of {length} keys");
        }
        // SAFETY: as in `elements`, and each has that many.
        let shown = |lists: &Lists, at| unsafe {
            let all = lists.of(item);
            match (all.ty, all.key(at)) {
                (Type::F32, _) => (f64::from_bits(all.number(at)) as f32).to_string(),
                (Type::F64, _) => f64::from_bits(all.number(at)).to_string(),
                (_, Key::Integer(integer)) => integer.to_string(),
                (_, Key::Text(text)) => format!("{:?}", String::from_utf8_lossy(text)),
            }
        };
        let entry = |at| lists.iter().map(|it| shown(it, at)).collect::<Vec<_>>().join(": ");
        let more = (length > SHOWN).then(|| format!("and {} more", length - SHOWN));
        let entries = (0..length.min(SHOWN)).map(entry).chain(more).collect::<Vec<_>>().join(", ");
        if lists.len() == 1 { format!("[{entries}]") } else { format!("{{{entries}}}") }
    }
}
