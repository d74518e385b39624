//! Stray quotes and backslashes in clean files never merge or lose rows in silence.

use std::io::Cursor;

use dsvm_items::{Dialect, Log, Opening};
use fastrand::Rng;

const TITLES: [&str; 9] =
    ["mug", "", "a, b", "a; b", "a\tb", "27\" screen", "\"Blue\" pen", "C:\\items\\", "two\nlines"];

#[derive(Clone, Copy, Debug)]
enum Form {
    Delimited { separator: char, quotes_all: bool },
    JsonLines,
}

impl Form {
    fn random(rng: &mut Rng) -> Form {
        match rng.choice([',', ';', '\t', '{']).unwrap() {
            '{' => Form::JsonLines,
            separator => Form::Delimited { separator, quotes_all: rng.u8(..4) == 0 },
        }
    }

    fn line(self, names: &[&str], cells: &[String]) -> String {
        let Form::Delimited { separator, quotes_all } = self else {
            let members = names.iter().zip(cells).map(|(name, cell)| format!("{name:?}: {cell:?}"));
            return format!("{{{}}}", Vec::from_iter(members).join(", "));
        };
        let quote = |cell: &String| match quotes_all || cell.contains([separator, '"', '\n']) {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.clone(),
        };
        Vec::from_iter(cells.iter().map(quote)).join(&separator.to_string())
    }
}

fn read(text: &str) -> Result<Vec<Vec<String>>, String> {
    let bytes = Box::new(Cursor::new(text.to_owned()));
    let opening = Opening::new(["id", "price"], Dialect::default());
    let mut log = Log::of_stream("items".into(), bytes, opening).map_err(|it| it.to_string())?;
    log.select(0..log.header.names.len()).unwrap();
    let (table, mut rows) = (log.read_up_to(usize::MAX).map_err(|it| it.to_string())?, Vec::new());
    for row in 0..table.len() {
        let cell = |name| {
            let column = log.header.find(name, |_| false).unwrap();
            column.map(|column| table.shown(row, column)).unwrap_or_default()
        };
        rows.push(["id", "title", "price"].map(cell).into());
    }
    Ok(rows)
}

/// The line of the row that `message` is about, which it gives unless that is the row's number.
fn named_line(message: &str) -> Option<usize> {
    let words: Vec<_> = message.strip_prefix("items: row ")?.split([' ', ':', ')']).collect();
    words[if words[1] == "(line" { 2 } else { 0 }].parse().ok()
}

#[test]
fn each_file_gives_all_of_its_rows_or_an_error_that_names_the_row() {
    let mut outcomes = [0; 2];
    for seed in 0..5000 {
        let rng = &mut Rng::with_seed(seed);
        let (form, line_end) = (Form::random(rng), rng.choice(["\n", "\r\n"]).unwrap());
        let mut order = [0, 1, 2];
        rng.shuffle(&mut order);
        let names = order.map(|at| ["id", "title", "price"][at]);
        let rows: Vec<Vec<String>> = (1..=rng.usize(2..7))
            .map(|id| {
                vec![id.to_string(), rng.choice(TITLES).unwrap().to_owned(), format!("{id}0")]
            })
            .collect();
        let mut lines: Vec<_> =
            rows.iter().map(|row| form.line(&names, &order.map(|at| row[at].clone()))).collect();
        let header = match form {
            Form::JsonLines => String::new(),
            _ => form.line(&names, &names.map(str::to_owned)) + line_end,
        };
        let file = |lines: &[String]| header.clone() + &lines.join(line_end) + line_end;
        assert_eq!(read(&file(&lines)).as_ref(), Ok(&rows), "seed {seed}");

        let mut is_changed = vec![false; rows.len()];
        // Two strays round a cell with a line end can make another file that is valid and plausible.
        let has_long_cell = rows.iter().any(|row| row[1].contains('\n'));
        for _ in 0..if has_long_cell { 1 } else { rng.usize(1..5) } {
            let row = rng.usize(..rows.len());
            let line = &mut lines[row];
            // Quotes do harm at the edges of cells, so half of them go there.
            let edges = line.match_indices([',', ';', '\t']).flat_map(|(at, _)| [at, at + 1]);
            let edge = rng.choice(Vec::from_iter(edges.chain([0, line.len()]))).unwrap();
            let at = if rng.bool() { edge } else { rng.usize(..=line.len()) };
            // A file that starts with anything but `{` is CSV.
            let at = at.max(usize::from(header.is_empty() && row == 0));
            line.insert_str(at, rng.choice(["\"", "\"", "\"", "\\", "\\\""]).unwrap());
            is_changed[row] = true;
        }
        let text = file(&lines);
        let outcome = read(&text);
        outcomes[usize::from(outcome.is_ok())] += 1;
        match outcome {
            Ok(found) => {
                assert_eq!(found.len(), rows.len(), "seed {seed}:\n{text}");
                for row in (0..rows.len()).filter(|&row| !is_changed[row]) {
                    assert_eq!(found[row], rows[row], "seed {seed}:\n{text}");
                }
            }
            Err(message) => {
                let of_lines = lines.iter().zip(&is_changed).flat_map(|(text, &is_changed)| {
                    std::iter::repeat_n(is_changed, text.lines().count())
                });
                let line =
                    named_line(&message).and_then(|it| it.checked_sub(1 + header.lines().count()));
                let is_right = line.and_then(|line| of_lines.clone().nth(line)) == Some(true);
                assert!(is_right, "seed {seed}: {message}\n{text}");
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "{outcomes:?}");
}
