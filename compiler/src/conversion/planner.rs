//! Working out plans, with a list of work in place of recursion.

use std::rc::Rc;

use foldhash::HashMap;

use super::choices::successors;
use super::{NumberPlan, Plan, PlanId, Purpose, Run};
use crate::bytecode::Module;
use crate::service::{ListHeader, MapHeader, Storage};
use crate::symbols::{Initial, Member, TypeIndex, TypeKind, TypeOutline, lambda_owner};

struct Node<'a> {
    /// Missing for a part that is new.
    old: Option<TypeIndex>,
    new: TypeIndex,
    /// The new field that it is for, if that has a default.
    member: Option<&'a Member>,
    /// The plans that use this one.
    users: Vec<PlanId>,
}

/// One plan, and whether it would do no more than copy bytes if the plans that it uses did.
struct Draft {
    plan: Plan,
    keeps_layout: bool,
}

pub struct Planner<'a> {
    old: &'a Module,
    new: &'a Module,
    purpose: Purpose,
    nodes: Vec<Node<'a>>,
    ids: HashMap<(Option<TypeIndex>, TypeIndex), PlanId>,
    /// The plan that is being drafted.
    current: Option<PlanId>,
}

fn storage(ty: &TypeOutline) -> Storage {
    Storage { size: ty.size, has_pointers: ty.has_pointers }
}

fn single(offsets: [u32; 2], plan: PlanId) -> Run {
    Run { offsets, strides: [0, 0], count: 1, plan }
}

impl<'a> Planner<'a> {
    pub fn new(old: &'a Module, new: &'a Module, purpose: Purpose) -> Planner<'a> {
        Planner { old, new, purpose, nodes: Vec::new(), ids: HashMap::default(), current: None }
    }

    pub fn request(&mut self, old: Option<TypeIndex>, new: TypeIndex) -> PlanId {
        let id = *self.ids.entry((old, new)).or_insert_with(|| {
            self.nodes.push(Node { old, new, member: None, users: Vec::new() });
            PlanId(self.nodes.len() as u32 - 1)
        });
        self.nodes[id.0 as usize].users.extend(self.current);
        id
    }

    /// The plan for a `member` of type `ty` that has no old value.
    fn request_default(&mut self, member: &'a Member, ty: TypeIndex) -> PlanId {
        if member.initial == Initial::Empty {
            return self.request(None, ty);
        }
        self.nodes.push(Node {
            old: None,
            new: ty,
            member: Some(member),
            users: self.current.into_iter().collect(),
        });
        PlanId(self.nodes.len() as u32 - 1)
    }

    fn start_with_default(&mut self, member: &Member, ty: TypeIndex) -> Result<Draft, String> {
        let Initial::Literals(literals) = &member.initial else {
            return Err(format!(
                "the new field `{}` has a default that is not a constant",
                member.name
            ));
        };
        Ok(Draft {
            plan: Plan::Default { empty: self.request(None, ty), literals: literals.clone() },
            keeps_layout: false,
        })
    }

    /// Every plan, and the problem of each that cannot be carried out.
    pub fn finish(mut self) -> (Vec<Plan>, HashMap<PlanId, Rc<str>>) {
        let (mut drafts, mut problems) = (Vec::new(), Vec::new());
        while let Some(&Node { old, new: ty, member, .. }) = self.nodes.get(drafts.len()) {
            let (id, new) = (PlanId(drafts.len() as u32), self.new.outline(ty));
            self.current = Some(id);
            let converted = old.map(|old| self.convert(self.old.outline(old), new));
            let draft = match converted
                .or_else(|| member.map(|member| self.start_with_default(member, ty)))
            {
                Some(Ok(draft)) => draft,
                unusable => {
                    let problem =
                        unusable.and_then(Result::err).filter(|_| self.purpose != Purpose::Migrate);
                    problems.extend(problem.map(|problem| (id, Rc::from(problem))));
                    Draft { plan: self.start_empty(new), keeps_layout: false }
                }
            };
            drafts.push(draft);
        }

        let changes = (0..).map(PlanId).zip(&drafts).filter(|(_, draft)| !draft.keeps_layout);
        let changed = self.spread_to_users(changes.map(|(id, _)| (id, ())).collect());
        let simplify =
            |((id, draft), node): ((PlanId, Draft), &Node<'_>)| match changed.contains_key(&id) {
                true => draft.plan,
                false => Plan::Bytes(self.new.outline(node.new).size),
            };
        let plans = (0..).map(PlanId).zip(drafts).zip(&self.nodes).map(simplify).collect();
        (plans, self.spread_to_users(problems))
    }

    /// Gives each plan that leads to one of `facts` that fact too.
    fn spread_to_users<T: Clone>(&self, mut facts: Vec<(PlanId, T)>) -> HashMap<PlanId, T> {
        let mut known = HashMap::default();
        while let Some((id, fact)) = facts.pop() {
            known.entry(id).or_insert_with(|| {
                facts.extend(
                    self.nodes[id.0 as usize].users.iter().map(|&user| (user, fact.clone())),
                );
                fact
            });
        }
        known
    }

    fn start_empty(&mut self, new: &'a TypeOutline) -> Plan {
        match &new.kind {
            TypeKind::List => Plan::Empty(size_of::<ListHeader>() as u32),
            TypeKind::Map(_) => Plan::Empty(size_of::<MapHeader>() as u32),
            TypeKind::Variant => {
                Plan::Parts(vec![single([0, 0], self.request(None, new.parts[0]))])
            }
            TypeKind::Array(count)
                if new.has_pointers || !self.new.outline(new.parts[0]).parts.is_empty() =>
            {
                Plan::Parts(vec![self.empty_elements(new, 0, *count)])
            }
            TypeKind::Struct(members) => {
                let field = |(member, &ty): (&'a Member, _)| {
                    single([0, member.offset], self.request_default(member, ty))
                };
                Plan::Parts(members.iter().zip(&new.parts).map(field).collect())
            }
            _ => Plan::Bytes(0),
        }
    }

    fn empty_elements(&mut self, array: &TypeOutline, first: u32, count: u32) -> Run {
        let stride = self.new.outline(array.parts[0]).size;
        Run {
            offsets: [0, first * stride],
            strides: [0, stride],
            count,
            plan: self.request(None, array.parts[0]),
        }
    }

    fn convert(&mut self, old: &'a TypeOutline, new: &'a TypeOutline) -> Result<Draft, String> {
        let mismatch = || format!("`{}` cannot become `{}`", old.name, new.name);
        if new.is_hosts && !old.is_hosts {
            return Err(mismatch());
        }
        if let Some(number) = NumberPlan::new(old, new) {
            return number
                .map(|it| Draft { keeps_layout: it.changes_nothing(), plan: Plan::Number(it) });
        }
        let purpose = self.purpose;
        let mut part = |at: usize| self.request(Some(old.parts[at]), new.parts[at]);
        let plan = match (&old.kind, &new.kind) {
            (TypeKind::Span, TypeKind::Span) => {
                return Ok(Draft { plan: Plan::Bytes(new.size), keeps_layout: true });
            }
            (TypeKind::Handle, TypeKind::Handle) if old.name == new.name => {
                return Ok(Draft { plan: Plan::Bytes(new.size), keeps_layout: true });
            }
            // What a function has captured is its own, and is never copied.
            (TypeKind::Function, TypeKind::Function) if purpose == Purpose::Copy => {
                return Ok(Draft { plan: Plan::Bytes(new.size), keeps_layout: true });
            }
            (TypeKind::Variant, TypeKind::Variant) | (TypeKind::Function, TypeKind::Function) => {
                return self.choices(old, new);
            }
            (TypeKind::Array(old_count), TypeKind::Array(new_count)) => {
                return self.array(old, new, [*old_count, *new_count]);
            }
            (TypeKind::Struct(old_members), TypeKind::Struct(new_members)) => {
                return self.fields(old, new, [old_members, new_members]);
            }
            (TypeKind::Pointer, TypeKind::Pointer) => {
                Plan::Ref { target: part(0), storage: storage(self.new.outline(new.parts[0])) }
            }
            (TypeKind::List, TypeKind::List) => Plan::List {
                element: part(0),
                old_stride: self.old.outline(old.parts[0]).size,
                storage: storage(self.new.outline(new.parts[0])),
            },
            (TypeKind::Map(Some(old_layout)), TypeKind::Map(Some(new_layout))) => {
                let plan = Plan::Map {
                    old: old_layout.clone(),
                    new: new_layout.clone().into(),
                    key: part(0),
                    value: part(1),
                };
                if self.drops_a_field(old.parts[0], new.parts[0]) {
                    return Err(format!("different keys of `{}` could become one", old.name));
                }
                plan
            }
            // A map whose key cannot be one is always empty.
            (TypeKind::Map(None), TypeKind::Map(_)) => {
                return Ok(Draft { plan: self.start_empty(new), keeps_layout: false });
            }
            _ => return Err(mismatch()),
        };
        Ok(Draft { plan, keeps_layout: self.purpose != Purpose::Copy })
    }

    fn choices(&mut self, old: &'a TypeOutline, new: &'a TypeOutline) -> Result<Draft, String> {
        let (mut choices, mut keeps_layout) = (Vec::new(), true);
        for (tag, successor) in successors(old, new).into_iter().enumerate() {
            let successor = successor.filter(|&to| {
                new.kind == TypeKind::Variant
                    || self.has_every_capture(old.parts[tag], new.parts[to])
            });
            let name = &old.variants[tag].0;
            let (to, draft) = match (successor, lambda_owner(name)) {
                (Some(to), _) => (
                    to,
                    self.convert(
                        self.old.outline(old.parts[tag]),
                        self.new.outline(new.parts[to]),
                    )?,
                ),
                _ if self.purpose == Purpose::Migrate => (
                    0,
                    Draft {
                        plan: self.start_empty(self.new.outline(new.parts[0])),
                        keeps_layout: false,
                    },
                ),
                (None, Some(owner)) => {
                    return Err(format!(
                        "it may hold a lambda of `{owner}` that is gone, or now captures more"
                    ));
                }
                _ if new.kind == TypeKind::Function => {
                    return Err(format!(
                        "it may hold `{name}`, which is no longer stored as a `{}`",
                        new.name
                    ));
                }
                _ => return Err(format!("`{}` no longer has the alternative `{name}`", new.name)),
            };
            let Plan::Parts(fields) = draft.plan else { unreachable!("each tag has a struct") };
            keeps_layout &= draft.keeps_layout && to == tag;
            choices.push((to as i32, fields));
        }
        Ok(Draft { plan: Plan::Choice(choices), keeps_layout })
    }

    /// Whether the `old` target of a stored function holds a value for all that the `new` one needs.
    fn has_every_capture(&self, old: TypeIndex, new: TypeIndex) -> bool {
        let captures = |module: &'a Module, view| {
            let object =
                module.outline(view).parts.first().map(|&held| module.outline(held).parts[0]);
            match object.map(|object| &module.outline(object).kind) {
                Some(TypeKind::Struct(members)) => &members[..],
                _ => &[],
            }
        };
        let had = captures(self.old, old);
        captures(self.new, new).iter().all(|needed| had.iter().any(|it| it.name == needed.name))
    }

    fn array(
        &mut self,
        old: &TypeOutline,
        new: &TypeOutline,
        [old_count, new_count]: [u32; 2],
    ) -> Result<Draft, String> {
        let strides = [self.old.outline(old.parts[0]).size, self.new.outline(new.parts[0]).size];
        let plan = self.request(Some(old.parts[0]), new.parts[0]);
        let are_tables = !old.variants.is_empty() && !new.variants.is_empty();
        if are_tables && old.variants != new.variants {
            return self.table(old, new, strides, plan);
        }
        if new_count < old_count {
            return Err(format!("`{}` has no room for all of `{}`", new.name, old.name));
        }
        let kept = Run { offsets: [0, 0], strides, count: old_count, plan };
        let added = (new_count > old_count)
            .then(|| self.empty_elements(new, old_count, new_count - old_count));
        Ok(Draft {
            keeps_layout: added.is_none(),
            plan: Plan::Parts([kept].into_iter().chain(added).collect()),
        })
    }

    /// Each element goes with its variant. The last variant is only the length.
    fn table(
        &mut self,
        old: &TypeOutline,
        new: &TypeOutline,
        strides: [u32; 2],
        plan: PlanId,
    ) -> Result<Draft, String> {
        let [old_variants, new_variants] =
            [old, new].map(|it| &it.variants[..it.variants.len() - 1]);
        let mut by_name: HashMap<&str, u32> =
            old_variants.iter().map(|(name, at)| (&**name, *at as u32)).collect();
        let element = |(name, at): &(String, i32)| match by_name.remove(&**name) {
            Some(from) => single([from * strides[0], *at as u32 * strides[1]], plan),
            None => self.empty_elements(new, *at as u32, 1),
        };
        let runs = new_variants.iter().map(element).collect();
        match by_name.into_keys().min() {
            Some(name) => Err(format!("`{}` no longer has an element for `{name}`", new.name)),
            None => Ok(Draft { plan: Plan::Parts(runs), keeps_layout: false }),
        }
    }

    fn fields(
        &mut self,
        old: &TypeOutline,
        new: &TypeOutline,
        [old_members, new_members]: [&'a [Member]; 2],
    ) -> Result<Draft, String> {
        let mut by_name: HashMap<&str, _> = old_members
            .iter()
            .zip(&old.parts)
            .map(|(member, &ty)| (&*member.name, (member.offset, ty)))
            .collect();
        let (mut runs, mut added) = (Vec::new(), None);
        for (member, &ty) in new_members.iter().zip(&new.parts) {
            let earlier = by_name.remove(&*member.name);
            added = added.or(earlier.is_none().then_some(&member.name));
            let plan = match earlier {
                Some((_, old)) => self.request(Some(old), ty),
                None => self.request_default(member, ty),
            };
            runs.push(single([earlier.map_or(0, |(offset, _)| offset), member.offset], plan));
        }
        let dropped = by_name.into_keys().min();
        if let (Some(dropped), Some(added), Purpose::Judge) = (dropped, added, self.purpose) {
            return Err(format!(
                "`{}` loses `{dropped}` and gains `{added}`, which may be one field renamed",
                new.name
            ));
        }
        let is_in_place = runs.iter().all(|run| run.offsets[0] == run.offsets[1]);
        Ok(Draft {
            keeps_layout: is_in_place && dropped.is_none() && old.size == new.size,
            plan: Plan::Parts(runs),
        })
    }

    /// It recurses only through a key's own structs and arrays, which are few.
    fn drops_a_field(&self, old: TypeIndex, new: TypeIndex) -> bool {
        let (old, new) = (self.old.outline(old), self.new.outline(new));
        match (&old.kind, &new.kind) {
            (TypeKind::Array(_), TypeKind::Array(_)) => {
                self.drops_a_field(old.parts[0], new.parts[0])
            }
            (TypeKind::Variant, TypeKind::Variant) => {
                let mut pairs = old.parts.iter().zip(successors(old, new));
                pairs.any(|(&view, to)| to.is_none_or(|to| self.drops_a_field(view, new.parts[to])))
            }
            (TypeKind::Struct(old_members), TypeKind::Struct(new_members)) => {
                old_members.iter().zip(&old.parts).any(|(member, &ty)| {
                    let position = new_members.iter().position(|it| it.name == member.name);
                    position.is_none_or(|at| self.drops_a_field(ty, new.parts[at]))
                })
            }
            _ => false,
        }
    }
}
