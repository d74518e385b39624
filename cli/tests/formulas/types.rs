//! How use and data decide what a cell is.

use crate::{Folder, score};

#[test]
fn long_ids_stay_exact() {
    let items = "id\n9007199254740992\n9007199254740993\n9007199254740993.0\n\"\"\n";
    assert_eq!(
        score("s = id == 9007199254740993", items, "").scores_with_gaps(),
        ["0", "1", "1", ""]
    );
    let items = "id\n18446744073709551615\n18446744073709551614\n";
    assert_eq!(score("s = id % 10", items, "").scores(), ["5", "4"]);
    assert_eq!(
        score("s = id == own", items, "--set own=18446744073709551614").scores(),
        ["0", "1"]
    );
}

#[test]
fn a_column_widens_after_thousands_of_rows() {
    let items = |last: &str| format!("x\n{}{last}\n", "1\n".repeat(9000));
    assert_eq!(score("s = 2 * x", items("0.25"), "").scores()[8999..], ["2", "0.5"]);
    assert_eq!(score("s = x % 10", items("18446744073709551615"), "").scores()[8999..], ["1", "5"]);
    let ran = score("s = x == y", items("books\n1.0"), "--set y=1");
    assert_eq!(ran.scores()[8999..], ["1", "0", "1"]);
}

#[test]
fn a_long_id_beside_a_fraction_is_exact_or_refused() {
    let items = "id\n0.5\n9007199254740993\n9007199254740992\n";
    assert_eq!(
        score("s = id == own", items, "--set own=9007199254740993").scores(),
        ["0", "1", "0"]
    );
    score("s = id % 2", items, "").fails(70, "integer that was rounded, for row 2 (line 3)");
    score("s = id / 2", items, "").scores_with_warning("\"9007199254740993\" is rounded");
}

#[test]
fn long_integers_are_exact_in_every_tier() {
    let items = "id\n1234567890123456789\n1234567890123456790\n";
    for jit in ["--jit=off", "--jit=eager"] {
        let with = |formulas, options| score(formulas, items, &format!("{jit} {options}"));
        assert_eq!(with("s = (id + 7) % 100", "").scores(), ["96", "97"]);
        assert_eq!(with("s = id % n", "--set n=100").scores(), ["89", "90"]);
        assert_eq!(with("s = rank(id)", "").scores(), ["2", "1"]);
        assert_eq!(with("s = now - id", "--set now=1234567890123456799").scores(), ["10", "9"]);
        let ages = ["65432109876543211", "65432109876543210"];
        assert_eq!(with("s = now - id", "--set now=1.3e18").scores(), ages);
        assert_eq!(with("s = id", "--top 1").scores(), ["1234567890123456790"]);
    }
}

#[test]
fn an_id_that_no_integer_holds_decides_nothing() {
    for ids in ["89543101430639319041\n89543101430639319042", "1.23457E+18\n1.23457E+18"] {
        let items = format!("id\n{ids}\n");
        for formulas in ["s = id % 10", "s = rank(id)", "s = id == maximum(id)"] {
            score(formulas, &items, "").fails(70, "integer that was rounded, for row 1 (line 2)");
        }
    }
    let items = "id\n89543101430639319041\n89543101430639319042\n";
    score("s = id == 89543101430639319041", items, "")
        .fails(65, "put an id of this length in quotes");
    assert_eq!(score("s = id == '89543101430639319041'", items, "").scores(), ["1", "0"]);
    score("s = n % 10", items, "--set n=89543101430639319041").fails(70, "was rounded");
}

#[test]
fn the_truth_values_of_postgres_are_read() {
    let items = "a,b\nt,true\nf,1\n";
    assert_eq!(score("s = if(a, 2, 3)", items, "").scores(), ["2", "3"]);
    assert_eq!(score("s = a == b", items, "").scores(), ["1", "0"]);
    assert_eq!(score("s = a == 't'", items, "").scores(), ["1", "0"]);
}

#[test]
fn a_cell_that_is_nearly_a_number_gets_its_cause() {
    for (cell, cause) in [
        ("−3.5", "its `−` is not the minus sign of a keyboard"),
        ("1E−5", "its `−` is not the minus sign of a keyboard"),
        ("5%", "it is a percentage"),
        ("84.8 s", "without the unit or sign \"s\""),
        ("$5.00", "without the unit or sign \"$\""),
        ("(3.5)", "a negative number with `-`"),
        ("3.5-", "write its `-` first"),
        ("1 234", "without separators of thousands"),
        ("03/04/2024", "2024-03-01"),
        ("１２", "the digits 0 to 9"),
        ("yes", "write true or false"),
    ] {
        let ran = score("s = x + 1", format!("id,x\na,{cell}\n"), "");
        ran.fails(65, cause);
        assert!(!ran.err.contains("--missing"), "{}", ran.err);
    }
    for blank in ["unknown", "-", "—"] {
        score("s = x + 1", format!("id,x\na,{blank}\n"), "").fails(65, "name it with --missing");
    }
}

#[test]
fn codes_that_look_like_numbers_stay_text() {
    assert_eq!(score("s = code == \"007\"", "code\n007\n7\n", "").scores(), ["1", "0"]);
    let items = "a,b\n007,7\n007,007\n7.0,7\n1e3,1000\nTrue,1\n0.50,0.5\n,7\n";
    assert_eq!(
        score("s = a == b", items, "").scores_with_gaps(),
        ["0", "1", "1", "0", "1", "1", ""]
    );
}

#[test]
fn truth_values_are_numbers_and_the_usual_words_are_missing() {
    assert_eq!(score("s = x + 1", "x\nTrue\nfalse\nTRUE\n", "").scores(), ["2", "1", "2"]);
    let items = "x\nNaN\nNULL\nNA\n#N/A\nn/a\nNone\n<NA>\n-999\n\"\"\n";
    assert_eq!(
        score("s = missing(x) + 0 * default(x, 0)", items, "--missing -999").scores(),
        ["1"; 9]
    );
}

#[test]
fn na_as_text_is_kept_with_a_warning() {
    let (formulas, items) = ("s = country == \"NA\"", "country\nNA\nNULL\n");
    assert_eq!(score(formulas, items, "").scores_with_warning("--missing NA"), ["1", ""]);
    assert_eq!(score(formulas, items, "--missing NA").scores_with_gaps(), ["", ""]);
}

#[test]
fn a_bad_cell_names_its_row_and_column() {
    for line_end in ["\n", "\r\n"] {
        let items = ["note,price", "\"two\nlines\",1", "", "x,1\u{1b}2"].join(line_end);
        score("s = price", items, "")
            .fails(65, "row 2 (line 5), column `price`: \"1\\u{1b}2\" is not a number");
    }
}

#[test]
fn a_small_number_is_the_same_in_either_notation() {
    assert_eq!(score("s = a == b", "a,b\n1e-05,0.00001\n", "").scores(), ["1"]);
}

#[test]
fn an_explanation_has_the_types_that_scoring_has() {
    let (formulas, items) = ("s = id - 9007199254740992", "id\n0.5\n9007199254740993\n");
    assert_eq!(score(formulas, items, "").scores_with_warning("is rounded")[1], "0");
    let explained = score(formulas, items, "--explain 2").out;
    assert!(explained.contains("s = 0 "), "{explained}");
}

#[test]
fn generated_names_are_not_for_imports() {
    let folder = Folder::new("import \"lib.ds\"\ns = x", "x\n1\n");
    let folder = folder.with("lib.ds", "void _formulas_own() {}");
    folder.run("score f.dsf").fails(65, "kept for generated code");
}

#[test]
fn a_long_text_that_is_never_closed_is_refused() {
    let formulas = format!("s = x == \"{}", "\\\"".repeat(1 << 20));
    score(&formulas, "x\n1\n", "").fails(65, "closing quote is missing");
}
