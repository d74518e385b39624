//! Descriptions as Markdown, in which comments and sample values stay text.

use dsvm_analysis::{Description, Language};
use serde_json::{Value, json};

fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

/// Only what stands between single backquotes on one line keeps a meaning.
fn escaped(line: &str) -> String {
    let parts: Vec<_> = line.split('`').collect();
    let has_code = parts.len() % 2 == 1 && !line.contains("``");
    let mut text = String::new();
    for (position, part) in parts.into_iter().enumerate() {
        text += if position == 0 {
            ""
        } else if has_code {
            "`"
        } else {
            "\\`"
        };
        for c in part.chars() {
            let is_code = has_code && position % 2 == 1;
            text.extend(
                (!is_code && "\\*_[]<>#&~|".contains(c)).then_some('\\').into_iter().chain([c]),
            );
        }
    }
    text
}

pub fn of_text(text: &str) -> Value {
    json!({"kind": "markdown", "value": text.lines().map(escaped).collect::<Vec<_>>().join("\n")})
}

pub fn of_description(
    language: Language,
    Description { code, text, values }: &Description,
) -> Value {
    let mut parts = vec![fenced(
        if language == Language::Script { "dscript" } else { "dsf" },
        &code.join("\n"),
    )];
    parts.extend(of_text(text)["value"].as_str().filter(|it| !it.is_empty()).map(str::to_owned));
    if !values.is_empty() {
        parts.push(format!("For the first sample items:\n{}", fenced("text", &values.join(", "))));
    }
    json!({"kind": "markdown", "value": parts.join("\n\n")})
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_in_a_comment_or_a_value_stays_text() {
        assert_eq!(super::escaped("![a](b) <i> `x[0]`"), r"!\[a\](b) \<i\> `x[0]`");
        assert_eq!(super::escaped("` [a]"), r"\` \[a\]");
        assert_eq!(super::fenced("text", "```"), "````text\n```\n````");
    }
}
