//! A version as a row, under a checksum.

use dsvm_follow::wire::{self, Edition, Published};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row, params_from_iter};
use serde_json::json;

use super::Version;

/// The columns that the checksum covers, in the table's order.
const COLUMNS: [&str; 8] =
    ["name", "number", "created", "message", "source", "imports", "setup", "is_withdrawn"];

/// And these, in a version that has an author. Those from before schema 4 have none.
const LATER_COLUMNS: [&str; 5] = ["author", "approver", "edition", "share", "is_from_file"];

fn checksum_of<'a>(values: impl IntoIterator<Item = ValueRef<'a>>) -> String {
    wire::checksum(values.into_iter().map(|value| match value {
        ValueRef::Integer(number) => number.to_string().into_bytes(),
        other => other.as_bytes().unwrap_or_default().to_owned(),
    }))
}

pub fn checksum(row: &Row<'_>) -> rusqlite::Result<String> {
    let later = LATER_COLUMNS.iter().filter(|_| row.get_ref("author") != Ok("".into()));
    let values: rusqlite::Result<Vec<_>> =
        COLUMNS.iter().chain(later).map(|&name| row.get_ref(name)).collect();
    values.map(checksum_of)
}

pub fn insert(
    connection: &Connection,
    version: &Version,
    change_id: Option<&str>,
) -> rusqlite::Result<()> {
    let Version { published, created, message, setup, is_withdrawn, .. } = version;
    let (imports, setup) = (json!(published.imports).to_string(), json!(setup).to_string());
    let values = [
        published.name.as_str().into(),
        ValueRef::Integer(published.version as i64),
        ValueRef::Integer(*created),
        message.as_str().into(),
        published.source.as_str().into(),
        imports.as_str().into(),
        setup.as_str().into(),
        ValueRef::Integer((*is_withdrawn).into()),
    ];
    let share = json!(published.share).to_string();
    let later = [
        version.author.as_str().into(),
        version.approver.as_deref().unwrap_or_default().into(),
        ValueRef::Integer(published.edition.0.into()),
        share.as_str().into(),
        ValueRef::Integer(version.is_from_file.into()),
    ];
    let checksum = checksum_of(values.into_iter().chain(later));
    let values =
        values.into_iter().chain([checksum.as_str().into(), change_id.into()]).chain(later);
    let insert = "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    connection.execute(insert, params_from_iter(values)).map(drop)
}

/// Of a row whose checksum does not match, this gives no text.
pub fn read(row: &Row<'_>) -> rusqlite::Result<Version> {
    let text = |column| {
        let bytes = row.get_ref(column)?.as_bytes().unwrap_or_default();
        rusqlite::Result::<_>::Ok(String::from_utf8_lossy(bytes).into_owned())
    };
    let (imports, setup) =
        (serde_json::from_str(&text("imports")?), serde_json::from_str(&text("setup")?));
    let is_intact = checksum(row)? == text("checksum")? && imports.is_ok() && setup.is_ok();
    let intact_text = |column| if is_intact { text(column) } else { Ok(String::new()) };
    Ok(Version {
        published: Published {
            name: text("name")?,
            version: row.get::<_, i64>("number")? as u64,
            source: intact_text("source")?,
            imports: imports.ok().filter(|_| is_intact).unwrap_or_default(),
            edition: if is_intact { Edition(row.get("edition")?) } else { Edition::default() },
            share: serde_json::from_str(&intact_text("share")?).unwrap_or_default(),
        },
        author: intact_text("author")?,
        approver: Some(intact_text("approver")?).filter(|name| !name.is_empty()),
        is_from_file: is_intact && row.get("is_from_file")?,
        created: row.get("created")?,
        message: intact_text("message")?,
        setup: setup.unwrap_or_default(),
        is_withdrawn: is_intact && row.get("is_withdrawn")?,
        is_damaged: !is_intact,
    })
}
