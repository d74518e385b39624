//! Files as spreadsheets and pandas save them.

use crate::{Folder, score};

const FORMULAS: &str = "s = like_rate * if(tag == \"café\", 2, 1)";
const CLEAN: &str = "like_rate,tag\n0.25,café\n3,tea\n,tea\n";

#[test]
fn other_forms_give_the_scores_of_the_clean_file() {
    let forms = [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('é', "e\u{301}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace("0.25", "\"0,25\""),
        CLEAN.replace(",café", ", \"café\""),
        CLEAN.replace("like_rate,tag", "Like Rate,TAG"),
        CLEAN.replace('\n', "\n\n,\n  \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        format!("Items by tag\ntag,\n\n{CLEAN}"),
        format!("\"Best\" items of 27\" and up\n\"unclosed\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        ",like_rate,tag,n,n\n0,0.25,café,1,1\n1,3,tea,1,1\n2,,tea,1,1\n".to_owned(),
        r#"{"like_rate": 0.25, "tag": "caf\u00e9"}
           {"tag": "tea", "like_rate": "3"}

           {"tag": "tea", "like_rate": null}"#
            .to_owned(),
    ];
    for form in forms {
        assert_eq!(score(FORMULAS, &form, "").scores_with_gaps(), ["0.5", "3", ""], "{form:?}");
    }
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(to_bytes).collect();
        assert_eq!(score(FORMULAS, utf16, "").out, score(FORMULAS, CLEAN, "").out);
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_cause() {
    let cases: [(&[u8], &str); 15] = [
        (b"", "it is empty"),
        (b"PK\x03\x04\x00\x00", "it is not text"),
        (b"x,x\n1,2\n", "columns 1 and 2 are both called `x`"),
        (b"x,y\n1,2\n3\n", "row 2 (line 3) has 1 cell, but the header has 2"),
        (b"x,y\n1,2\n0,5,\n", "row 2 (line 3) has 3 cells"),
        (b"x,y\n1,\"a\n2,b\n", "row 1 (line 2) opens a quote that is never closed"),
        (b"x,y\n\"1,234\",2\n", "--decimal comma"),
        (b"x;y\n1.234;2\n", "may have decimals or thousands"),
        (b"x;y\n0,5;2\n1.234;2\n", "read with decimal commas"),
        (b"x,y\n\"1,234.5\",2\n", "separators of thousands"),
        (b"id,kind\n1,x\n2,3\n", "`x` is neither a formula nor an input"),
        (b"[{\"x\": 1}]", "a JSON array"),
        (b"{'x': 1}", "JSON needs double quotes"),
        (b"{\"x\": 1, \"x\": 2}", "the key \"x\" is there twice"),
        (b"{\"x\": 1}\n{\"X\": 2}", "row 2: the key \"X\" is spelled \"x\" in earlier rows"),
    ];
    for (items, cause) in cases {
        score("s = x", items, "").fails(65, cause);
    }
    score("s = x", "", "--items absent.csv").fails(65, "cannot read absent.csv");
}

#[test]
fn the_decimal_mark_can_be_given_or_come_from_another_column() {
    assert_eq!(score("s = x", "x;y\n1,234;2\n", "--decimal comma").scores(), ["1.234"]);
    assert_eq!(score("s = x", "x;y\n1.234;2\n", "--decimal point").scores(), ["1.234"]);
    assert_eq!(score("s = x", "x;y\n1,234;0,5\n", "").clean(), "x,y,s\n\"1,234\",\"0,5\",1.234\n");
}

#[test]
fn both_spellings_of_an_accent_are_one_text_and_one_name() {
    let items = "a,cafe\u{301}\né,e\u{301}\ne\u{301},e\n";
    assert_eq!(score("s = a == café", items, "").scores(), ["1", "0"]);
    let ran = score("s = a == 'e\u{301}'", items, "");
    assert_eq!(ran.clean(), "a,cafe\u{301},s\né,e\u{301},1\ne\u{301},e,1\n");
}

#[test]
fn latin_1_passes_through_unless_a_formula_reads_it() {
    let items = b"like_rate,tag\n1,caf\xe9\n";
    assert_eq!(score("s = like_rate", items, "").bytes, b"like_rate,tag,s\n1,caf\xe9,1\n");
    score(FORMULAS, items, "").fails(65, "is not UTF-8");
    score("s = größe", b"gr\xf6\xdfe\n1\n", "").fails(65, "the header is not UTF-8");
}

#[test]
fn a_mark_that_first_matters_after_thousands_of_rows_is_not_guessed() {
    let items = |last: &str| format!("x;y\n{}{last};2\n", "1;2\n".repeat(5000));
    score("s = x", items("1.234"), "").fails(65, "row 5001 (line 5002), column `x`: \"1.234\" may");
    assert_eq!(score("s = x", items("1.25"), "").scores()[5000], "1.25");
}

#[test]
fn a_last_row_of_totals_is_refused_until_the_user_says_what_it_is() {
    let with = |options| score("s = x / sum(x)", "id,x\na,1\nb,3\nTotal,4\n\n", options);
    with("").fails(65, "row 3 (line 4) looks like totals; pass --totals skip");
    assert_eq!(with("--totals skip").scores(), ["0.25", "0.75"]);
    assert_eq!(with("--totals keep").scores(), ["0.125", "0.375", "0.5"]);

    let ran = score("s = x", "brand,x\nTotal,1\nShell,2\n", "");
    assert_eq!(ran.scores_with_warning("row 1 (line 2) looks like totals"), ["1", "2"]);
}

#[test]
fn an_empty_line_in_a_file_of_one_column_is_warned_of() {
    assert_eq!(
        score("s = x", "x\n1\n\n2\n", "").scores_with_warning("line 3 is empty"),
        ["1", "2"]
    );
    assert_eq!(score("s = x", "x\n1\n2\n\n", "").scores(), ["1", "2"]);
}

#[test]
fn json_from_python_is_read() {
    let items = r#"{"x": NaN, "more": [NaN, -Infinity], "note": "NaN \" NaN"}
                   {"x": 2, "more": Infinity, "note": "cut \ud83d", "\udc00": "\ud83d\ude00"}
                   {"x": -Infinity}"#;
    let expected = r#"x,more,note,\udc00,s
NaN,"[NaN, -Infinity]","NaN "" NaN",,7
2,Infinity,cut \ud83d,😀,2
-Infinity,,,,-1
"#;
    assert_eq!(score("s = max(default(x, 7), -1)", items, "").clean(), expected);

    assert_eq!(score("s = x", "{\"x\": 1}\r{\"x\": 2}\r", "").scores(), ["1", "2"]);

    let halves = r#"{"a": "\ud83d", "b": "\ud83d"}
                    {"a": "\ud83d", "b": "\ud83e"}"#;
    assert_eq!(score("s = a == b", halves, "").scores(), ["1", "0"]);
}

#[test]
fn a_comment_in_json_lines_is_named_as_the_cause() {
    for (items, place) in [
        ("# exported on Monday\n{\"x\": 1}\n", "row 1"),
        ("\n// x, by day\n// and hour\n{\"x\": 1, \"y\": 2}\n", "row 1 (line 2)"),
        ("{\"x\": 1}\n# the rest\n", "row 2"),
    ] {
        score("s = x", items, "").fails(65, &format!("{place}: this is a comment"));
    }
    score("s = x", "{\"x\": 1} // one", "").fails(65, "JSON Lines has no comments");
    assert_eq!(score("s = x", "# exported on Monday\nx,y\n1,2\n", "").scores(), ["1"]);
}

#[test]
fn json_values_keep_their_digits_and_strings_their_text() {
    let items = r#"{"id": 18446744073709551615, "tag": "NULL", "more": [1.50, {}]}
                   {"id": 1.10, "new": true}"#;
    let expected = "id,tag,more,new,s\n18446744073709551615,NULL,\"[1.50, {}]\",,1\n1.10,,,true,\n";
    assert_eq!(score("s = tag == \"NULL\"", items, "").out, expected);
}

#[test]
fn a_late_json_key_is_found_if_it_is_needed_and_otherwise_warned_of() {
    let items = "{\"x\": 1}\n".repeat(5000) + "{\"x\": 1, \"rare\": 5}\n";
    assert_eq!(score("s = default(rare, x)", &items, "").scores()[4999..], ["1", "5"]);
    score("s = x", &items, "").scores_with_warning("row 5001: the key \"rare\"");
}

#[test]
fn formulas_may_have_a_byte_order_mark_and_crlf() {
    let folder = Folder::new("\u{feff}w = 2\r\ns = w * x\r\n", "x\n3\n");
    assert_eq!(folder.run("score f.dsf").scores(), ["6"]);
}
