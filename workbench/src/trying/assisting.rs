//! What the editor asks about a draft: completions, a hover, or the formatted text.

use std::sync::Arc;

use dsvm_analysis::{Completion, Description, Role};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::analyse;
use super::analysing::Units;
use crate::error::Outcome;
use crate::project::{Draft, Project, Setup, Texts};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assist {
    name: String,
    source: String,
    #[serde(default)]
    setup: Setup,
    #[serde(default)]
    pub files: Texts,
    ask: Question,
    /// In UTF-16 code units.
    #[serde(default)]
    offset: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Question {
    Completions,
    Hover,
    Format,
}

pub fn role_name(role: Role) -> &'static str {
    match role {
        Role::Variable => "variable",
        Role::Constant => "constant",
        Role::Field => "property",
        Role::Function => "function",
        Role::Method => "method",
        Role::Type => "type",
        Role::Variant => "enum",
        Role::Namespace => "namespace",
        Role::Keyword => "keyword",
    }
}

fn described(Description { code, text, values }: &Description) -> Value {
    json!({ "code": code, "text": text, "values": values })
}

pub fn assist(project: &Arc<Project>, request: Assist) -> Outcome<Value> {
    let Assist { name, source, setup, files, ask, offset } = request;
    let units = Units::of(&source);
    let (analysis, offset) =
        (analyse(project, &Draft { name, source, setup, files })?, units.byte(offset));
    Ok(match ask {
        Question::Completions => {
            let found = analysis.completions(offset);
            let item = |it: &Completion| json!({ "text": it.text, "role": role_name(it.role), "description": described(&it.description) });
            json!({ "range": units.range(&found.range), "items": Vec::from_iter(found.items.iter().map(item)) })
        }
        Question::Hover => {
            let found = analysis.hover(offset);
            json!(found.map(
                |(range, it)| json!({ "range": units.range(&range), "description": described(&it) })
            ))
        }
        Question::Format => json!({ "source": analysis.formatted()? }),
    })
}
