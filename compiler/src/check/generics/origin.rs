//! Why each instance exists: for messages, and to stop instantiation that would never end.

use std::rc::Rc;

use crate::check::Checker;
use crate::diagnostic::{Diagnostic, Severity};
use crate::limits;
use crate::source::Span;

/// One step of a chain of instantiations.
#[derive(Debug)]
pub struct Origin {
    instance: String,
    /// Where it was first used.
    site: Span,
    /// The instance in which that use stands.
    outer: Option<Rc<Origin>>,
    depth: usize,
}

impl Checker<'_, '_> {
    /// Accounts for one more `instance` of the `template`, used at `site`, unless that passes a limit.
    pub fn start_instance(
        &mut self,
        instance: &str,
        template: Span,
        site: Span,
    ) -> Option<Rc<Origin>> {
        let outer = self.context.origin.clone();
        let depth = outer.as_ref().map_or(0, |outer| outer.depth) + 1;
        self.generics.instance_count += 1;
        self.generics.instance_bytes += (template.end - template.start) as usize;
        let message = if self.diagnostics.is_full() {
            return None;
        } else if depth > limits::INSTANCE_DEPTH {
            format!(
                "instances of templates lead to each other more than {} levels deep",
                limits::INSTANCE_DEPTH
            )
        } else if self.generics.instance_count > limits::INSTANCES {
            format!("a program may have at most {} instances of templates", limits::INSTANCES)
        } else if self.generics.instance_bytes > limits::INSTANCE_BYTES {
            format!(
                "the instances of templates come to more than {} bytes of source",
                limits::INSTANCE_BYTES
            )
        } else {
            return Some(Rc::new(Origin { instance: instance.to_owned(), site, outer, depth }));
        };
        let help = "a template that uses itself must do so with the same arguments";
        self.give_up(
            Diagnostic::error(site, message).label(format!("this needs `{instance}`")).help(help),
        );
        None
    }

    /// Adds the uses that led to `diagnostic`. One in the library is moved to the script's own use.
    pub fn with_instantiation(&self, mut diagnostic: Diagnostic) -> Option<Diagnostic> {
        const INNERMOST_SHOWN: usize = 2;
        let is_scripts = |span: Span| !self.sources.is_in_library(span);
        diagnostic.related.retain(|&(span, _)| is_scripts(span));
        let chain = std::iter::successors(self.context.origin.as_deref(), |it| it.outer.as_deref());
        let mut chain: Vec<_> = chain.filter(|origin| is_scripts(origin.site)).collect();
        if !is_scripts(diagnostic.span) {
            if diagnostic.severity == Severity::Warning {
                return None;
            }
            if let Some(first) = (!chain.is_empty()).then(|| chain.remove(0)) {
                diagnostic.message = format!("in `{}`: {}", first.instance, diagnostic.message);
                (diagnostic.span, diagnostic.label) = (first.site, None);
            }
        }
        if chain.len() > INNERMOST_SHOWN {
            chain.drain(INNERMOST_SHOWN..chain.len() - 1);
        }
        let note = |all: Diagnostic, origin: &Origin| {
            all.related(origin.site, format!("in `{}`, which is used here", origin.instance))
        };
        Some(chain.into_iter().fold(diagnostic, note))
    }
}
