//! From a name to its definition and to its other uses, and renaming them all.
//!
//! A name is known by the place of its definition, which is the same in the analysis of every file.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use dsvm::Resolver;
use dsvm_compiler::tooling::{Target, Use};
use foldhash::{HashMap, HashSet};

use crate::{Analysis, Context, Edit, File, Language, Location, edited, formulas, scripts};

/// A [`Target`] that does not depend on one analysis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Meaning {
    Defined(Location),
    Outside(String),
}

impl Analysis {
    fn meaning(&self, target: &Target) -> Meaning {
        match target {
            Target::Source(span)
                if self.language == Language::Script && self.sources().is_in_library(*span) =>
            {
                Meaning::Outside(format!("library {}", self.location(*span).range.start))
            }
            Target::Source(span) => Meaning::Defined(self.location(*span)),
            Target::Host(name) => Meaning::Outside(format!("host {name}")),
            Target::BuiltIn(name) => Meaning::Outside(name.clone()),
        }
    }

    /// Each place at which `name` stands, with a meaning that it has there.
    fn meanings_of(&self, name: &str) -> impl Iterator<Item = (Location, Meaning)> {
        let is_it = move |it: &&Use| self.sources().text(it.span).trim_matches('`') == name;
        let uses = self.index().uses.iter().filter(is_it);
        uses.map(|it| (self.location(it.span), self.meaning(&it.entity.target)))
    }

    /// Where the name that touches `offset` is defined. For what an overlay replaces, that is in its base.
    pub fn definitions(&self, offset: usize) -> Vec<Location> {
        let uses = self.uses_at(offset);
        let is_itself = |it: &Use| it.entity.target == Target::Source(it.span);
        let leads_on = !uses.iter().all(is_itself);
        let mut all = Vec::new();
        for Use { entity, .. } in uses.iter().filter(|it| !(leads_on && is_itself(it))) {
            match (&entity.target, self.meaning(&entity.target)) {
                (Target::Host(name), _) => all.extend(self.context.host.locations(name)),
                (_, Meaning::Defined(location)) => all.push(location),
                _ => {}
            }
        }
        all.dedup();
        all
    }

    /// The name that touches `offset`, without any backquotes, and where it stands.
    pub fn name_at(&self, offset: usize) -> Option<(&str, Location)> {
        let span = self.uses_at(offset).first()?.span;
        Some((self.sources().text(span).trim_matches('`'), self.location(span)))
    }
}

/// The places that mean the same as `start`, and those meanings. A place with two meanings joins them,
/// as does a capture, a member in a template, or a formula that replaces another.
fn linked(files: &[&Analysis], name: &str, start: Location) -> (Vec<Location>, HashSet<Meaning>) {
    let (mut of_place, mut of_meaning) =
        (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
    for (place, meaning) in files.iter().flat_map(|it| it.meanings_of(name)) {
        of_place.entry(place.clone()).or_default().push(meaning.clone());
        of_meaning.entry(meaning).or_default().push(place);
    }
    let (mut places, mut meanings, mut waiting) = (Vec::new(), HashSet::default(), vec![start]);
    while let Some(place) = waiting.pop() {
        let Some(own) = of_place.remove(&place) else { continue };
        for meaning in own {
            waiting.extend(of_meaning.remove(&meaning).unwrap_or_default());
            meanings.insert(meaning);
        }
        places.push(place);
    }
    places.sort_by(|a, b| (&a.file, a.range.start).cmp(&(&b.file, b.range.start)));
    (places, meanings)
}

/// Every place in `files` and their imports that has the name at `offset` of the first, with whether it defines that.
pub fn references(files: &[&Analysis], offset: usize) -> Vec<(Location, bool)> {
    let Some((name, start)) = files[0].name_at(offset) else { return Vec::new() };
    let (places, meanings) = linked(files, name, start);
    places.into_iter().map(|it| (it.clone(), meanings.contains(&Meaning::Defined(it)))).collect()
}

/// The edits of each file that rename the name at `offset` of the first, or why that is not safe.
pub fn rename(
    files: &[&Analysis],
    offset: usize,
    new_name: &str,
) -> Result<BTreeMap<String, Vec<Edit>>, String> {
    let (name, start) =
        files[0].name_at(offset).ok_or("there is no name here whose meaning is known")?;
    let new_name = new_name.trim_matches('`');
    let (places, meanings) = linked(files, name, start);
    if meanings.iter().any(|it| matches!(it, Meaning::Outside(_))) || name == "this" {
        return Err(format!(
            "`{name}` belongs to the host, the items or the language, so it cannot be renamed here"
        ));
    }
    let mut edits = BTreeMap::<_, Vec<_>>::new();
    for Location { file, range } in places {
        let text = match Language::of(&file) {
            Some(Language::Formulas)
                if !new_name.is_empty() && !new_name.contains(['`', '\n', '\r']) =>
            {
                formulas::spelled(new_name)
            }
            _ if dsvm_compiler::is_identifier(new_name) => new_name.to_owned(),
            _ => return Err(format!("`{new_name}` cannot be a name")),
        };
        edits.entry(file).or_default().push(Edit { range, text });
    }
    let concerned = files.iter().filter(|it| edits.keys().any(|file| it.text_of(file).is_some()));
    let concerned: Vec<_> = concerned.copied().collect();
    refuse_unchecked(&concerned, name, &meanings)?;
    concerned.iter().try_for_each(|it| refuse_other_meanings(it, &edits, new_name))?;
    Ok(edits)
}

/// The checker never looks into a template that nothing uses, so a use there would be left behind.
fn refuse_unchecked(
    files: &[&Analysis],
    name: &str,
    meanings: &HashSet<Meaning>,
) -> Result<(), String> {
    let known: HashSet<_> =
        files.iter().flat_map(|it| it.meanings_of(name)).map(|it| it.0).collect();
    let scope = files.first().and_then(|first| local_scope(first, meanings));
    for analysis in files.iter().filter(|it| it.language == Language::Script) {
        for range in scripts::identifiers(&analysis.text, name) {
            let is_in_scope =
                |it: &Location| it.file == analysis.name && it.range.contains(&range.start);
            let place = Location { file: analysis.name.clone(), range: range.clone() };
            if scope.as_ref().is_none_or(is_in_scope) && !known.contains(&place) {
                let line = crate::Lines::new(&analysis.text).position(range.start).line + 1;
                return Err(format!(
                    "what `{name}` means at {}:{line} is not known, as that code has an error or is in a template that nothing uses",
                    analysis.name
                ));
            }
        }
    }
    Ok(())
}

/// The function that holds all of `meanings`, if they are its locals.
fn local_scope(analysis: &Analysis, meanings: &HashSet<Meaning>) -> Option<Location> {
    let mut symbols = analysis.symbols();
    while let Some(symbol) = symbols.pop() {
        let is_inside = |it: &Meaning| {
            matches!(it, Meaning::Defined(Location { file, range })
                if *file == analysis.name && (symbol.name_range.end..symbol.whole.end).contains(&range.start))
        };
        if symbol.children.is_empty() && meanings.iter().all(is_inside) {
            return Some(Location { file: analysis.name.clone(), range: symbol.whole });
        }
        symbols.extend(symbol.children);
    }
    None
}

/// Finds imports as they will be after a rename.
struct Renamed {
    texts: HashMap<String, String>,
    others: Arc<dyn Resolver>,
}

impl Resolver for Renamed {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        self.others.resolve(importer, path)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        self.texts.get(name).cloned().map_or_else(|| self.others.read(name), Ok)
    }
}

/// Tries the rename: every name must lead to the same definition afterwards, with no new error.
fn refuse_other_meanings(
    before: &Analysis,
    edits: &BTreeMap<String, Vec<Edit>>,
    new_name: &str,
) -> Result<(), String> {
    let text_of = |file: &str, text: &str| edited(text, edits.get(file).into_iter().flatten());
    let texts =
        edits.keys().filter_map(|file| Some((file.clone(), text_of(file, before.text_of(file)?))));
    let Context { host, resolver, base, .. } = before.context.clone();
    let resolver = Arc::new(Renamed { texts: texts.collect(), others: resolver });
    let base = base.map(|it| File { text: text_of(&it.name, crate::without_mark(&it.text)), ..it });
    let context = Context { host, resolver, base, samples: None };
    let after = Analysis::new(&before.name, &text_of(&before.name, &before.text), context);

    let errors = |it: &Analysis| it.index().diagnostics.len();
    match links(before) == links(&after) && errors(&after) <= errors(before) {
        true => Ok(()),
        false => Err(format!("`{new_name}` would change what a name means in {}", before.name)),
    }
}

/// Which name is defined by which, each by its position among all names. A rename changes no position.
fn links(analysis: &Analysis) -> HashSet<(usize, Option<usize>)> {
    let uses = &analysis.index().uses;
    let mut spans: Vec<_> = uses.iter().map(|it| it.span).collect();
    spans.dedup();
    let definition = |it: &Use| match it.entity.target {
        Target::Source(span) => spans.binary_search(&span).ok(),
        _ => None,
    };
    uses.iter().map(|it| (spans.partition_point(|&span| span < it.span), definition(it))).collect()
}
