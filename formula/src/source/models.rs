//! Reads the model that a call names, and writes its features into the call.
//!
//! Later stages so find those among the formula's uses, like any other names.

use std::hash::{Hash, Hasher};
use std::io;
use std::sync::{Arc, Weak};

use dsvm::background::Lock;
use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::source::Span;
use dsvm_model::{Feature, Library, Model, Score};
use sha2::{Digest, Sha256};

use super::files::Reader;
use crate::syntax::{Expr, ExprId, ExprKind};

/// A model, and which of its scores is wanted.
pub struct Scoring {
    pub model: Arc<Model>,
    pub score: Score,
    pub output: usize,
}

impl Scoring {
    /// The features that a call has operands for, with their positions.
    pub fn features(&self) -> impl Iterator<Item = (usize, &Feature)> {
        self.model.features().iter().enumerate().filter(|(_, feature)| feature.is_used())
    }

    fn identity(&self) -> (*const Model, Score, usize) {
        (Arc::as_ptr(&self.model), self.score, self.output)
    }
}

impl PartialEq for Scoring {
    fn eq(&self, other: &Scoring) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Scoring {}

impl Hash for Scoring {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl std::fmt::Debug for Scoring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.model.fmt(f)
    }
}

pub fn library_called(name: &str) -> Option<Library> {
    match name {
        "lightgbm" => Some(Library::LightGbm),
        "xgboost" => Some(Library::XgBoost),
        _ => None,
    }
}

/// The model in `file`. The process has one for each content, for as long as anything uses it.
pub fn shared(library: Library, file: &[u8]) -> io::Result<Arc<Model>> {
    type Key = (Library, [u8; 32]);
    static LOADED: Lock<Vec<(Key, Weak<Model>)>> = Lock::new(Vec::new());
    let key = (library, Sha256::digest(file).into());
    let find = |all: &[(Key, Weak<Model>)]| {
        all.iter().filter(|it| it.0 == key).find_map(|it| it.1.upgrade())
    };
    if let Some(model) = find(&LOADED.lock()) {
        return Ok(model);
    }
    let model = Arc::new(Model::read(library, file).map_err(io::Error::other)?);
    let mut all = LOADED.lock();
    all.retain(|it| it.1.strong_count() > 0);
    Ok(find(&all).unwrap_or_else(|| {
        all.push((key, Arc::downgrade(&model)));
        model
    }))
}

type Outcome<T> = Result<T, Box<Diagnostic>>;

fn refuse<T>(span: Span, message: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(span, message.into()).into())
}

impl Reader<'_> {
    /// Does so in the formulas from `first` on, which are those of one file.
    pub fn read_models(&mut self, first: usize) {
        for at in first..self.syntax.formulas.len() {
            let written = self.syntax.formulas[at].written.clone();
            if self.syntax.exprs[written.clone()]
                .iter()
                .all(|expr| self.model_named_by(&expr.kind).is_none())
            {
                continue;
            }
            let (start, mut copies) = (self.syntax.exprs.len(), Vec::<ExprId>::new());
            for original in written.clone() {
                let mut expr = self.syntax.exprs[original].clone();
                expr.kind
                    .operands_mut()
                    .iter_mut()
                    .for_each(|it| *it = copies[it.0 - written.start]);
                match self.model_call(&expr) {
                    Ok(call) => copies.push(self.append(call.unwrap_or(expr.kind), expr.span)),
                    Err(error) => return self.errors.report(*error),
                }
            }
            let (formula, copied) = (&mut self.syntax.formulas[at], start..self.syntax.exprs.len());
            (formula.written, formula.exprs) = (copied.clone(), copied);
        }
    }

    fn append(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.syntax.exprs.push(Expr { kind, span });
        ExprId(self.syntax.exprs.len() - 1)
    }

    /// The library, the path and the named arguments. Any other call is of a user's function of the same name.
    fn model_named_by<'k>(&self, kind: &'k ExprKind) -> Option<(Library, String, &'k [ExprId])> {
        let ExprKind::Call(name, _, arguments) = kind else { return None };
        let library =
            library_called(name).filter(|_| self.engine.foreign_interface().get(name).is_none())?;
        let ((first, named), kind_of) =
            (arguments.split_first()?, |it: &ExprId| &self.syntax.exprs[it.0].kind);
        let ExprKind::Text(path) = kind_of(first) else { return None };
        named
            .iter()
            .all(|it| matches!(kind_of(it), ExprKind::Named(..)))
            .then(|| (library, path.clone(), named))
    }

    fn model_call(&mut self, call: &Expr) -> Outcome<Option<ExprKind>> {
        let Some((library, path, named)) = self.model_named_by(&call.kind) else { return Ok(None) };
        let no_resolver = || io::Error::other("this host allows no imports");
        let importer = self.files.file(call.span).name();
        let model =
            self.resolver.ok_or_else(no_resolver).and_then(|it| it.model(importer, &path, library));
        let model = model.or_else(|error| {
            refuse(call.span, format!("cannot load the model `{path}`: {error}"))
        })?;

        let (outputs, count) = (model.outputs(), model.features().len());
        let (mut score, mut class, mut given, mut seen) =
            (Score::Prediction, None, None, Vec::new());
        for Expr { kind, span } in named.iter().map(|it| &self.syntax.exprs[it.0]) {
            let ExprKind::Named(keyword, value) = kind else { continue };
            match (&**keyword, &self.syntax.exprs[value.0].kind) {
                _ if seen.contains(&keyword) => {
                    return refuse(*span, format!("`{keyword}=` is given twice"));
                }
                ("raw", &ExprKind::Truth(is_raw)) => {
                    score = if is_raw { Score::Raw } else { score }
                }
                ("raw", _) => return refuse(*span, "write `raw=true` or `raw=false`"),
                ("class", &ExprKind::Number(_, Some(number)))
                    if outputs > 1 && number < outputs as i128 =>
                {
                    class = Some(number as usize)
                }
                ("class", _) if outputs == 1 => {
                    return refuse(*span, "this model has one score, so it takes no `class=`");
                }
                ("class", _) => {
                    return refuse(*span, format!("write a class from 0 to {}", outputs - 1));
                }
                ("features", ExprKind::List(values)) if values.len() == count => {
                    given = Some(values.clone())
                }
                ("features", _) => {
                    return refuse(
                        *span,
                        format!(
                            "write a list here of the model's {count} features, in their order"
                        ),
                    );
                }
                _ => return refuse(*span, format!("a model takes no `{keyword}=`")),
            }
            seen.push(keyword);
        }
        let Some(output) = class.or((outputs == 1).then_some(0)) else {
            return refuse(
                call.span,
                format!(
                    "this model has {outputs} scores; choose one, from `class=0` to `class={}`",
                    outputs - 1
                ),
            );
        };
        let scoring = Scoring { model, score, output };
        let value = |(at, feature): (usize, &Feature)| match &given {
            Some(values) => values[at],
            None => self.append(ExprKind::Name(feature.name().to_owned()), call.span),
        };
        let values = scoring.features().map(value).collect();
        Ok(Some(ExprKind::Model(Arc::new(scoring), values)))
    }
}
