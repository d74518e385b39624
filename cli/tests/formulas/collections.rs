//! Lists, maps, times, nested keys, drops, `param`s and layers, from files.

use crate::{Folder, score};

#[test]
fn lists_and_maps_come_from_cells_and_settings() {
    let text = "score = dot(vector, query) + 10 * overlap(tags, liked) + default(boosts[kind], 0) + 100 * len(sizes)";
    let settings = r#"--set query=[0.5,1] --set liked=["a","c"] --set boosts={"toy":0.25}"#;
    let lines = r#"{"vector": [1, 2], "tags": ["a", "b", "c"], "kind": "toy", "sizes": []}
{"vector": [0.5, 0], "tags": [], "kind": "book", "sizes": [7]}"#;
    let table = "\u{feff}Vector;Tags;Kind;Sizes\r\n[1, 2];\"[\"\"a\"\",\"\"b\"\",\"\"c\"\"]\";toy;[]\r\n\r\n[0.5,0];[];book;[7]\r\n";
    for items in [lines, table] {
        assert_eq!(score(text, items, settings).scores(), ["22.75", "100.25"]);
    }
}

#[test]
fn a_bad_list_is_named_with_its_row() {
    for (cell, problem) in [
        ("[1]", "has length 1 where `b` has 2, for row 2"),
        ("1 2", "is no list or map"),
        ("[[1]]", "cannot hold another"),
    ] {
        let ran = score("score = dot(a, b)", format!("id;a\nx;[1,2]\ny;{cell}\n"), "--set b=[3,4]");
        assert!(
            ran.code != Some(0) && ran.err.contains(problem) && ran.err.contains("row 2"),
            "{}",
            ran.err
        );
    }
}

#[test]
fn nested_keys_and_dates_are_inputs() {
    let items = r#"{"user": {"home": {"zone": 2}}, "at": "2024-03-01T23:30:00-01:00"}
{"user": {"home": {"zone": 0}}, "at": "2024-03-04"}"#;
    let text = "score = 100 * day_of_week(at) + hour_of_day(at, user.home.zone)";
    assert_eq!(score(text, items, "").scores(), ["602", "100"]);
}

#[test]
fn layers_drop_rows_and_explain_why() {
    let folder = Folder::new("import 'common.dsf'\nscore = w * x", "x,seller\n1,a\n2,a\n3,b\n")
        .with("common.dsf", "param w = 2 from 0 to 9")
        .with("a.dsf", "bonus = 0.5\nscore = score + bonus")
        .with("b.dsf", "drop if row_number(score, by=seller) > 1");
    let layers = "f.dsf --overlay a.dsf --overlay b.dsf";
    assert_eq!(folder.run(&format!("score {layers} --set w=10")).scores(), ["20.5", "30.5"]);
    assert_eq!(
        folder.run(&format!("score {layers} --output score --output bonus")).scores(),
        ["0.5"; 2]
    );
    let explained = folder.run(&format!("score {layers} --explain 1"));
    for line in [
        "row_number(score, by=seller) = 2",
        "dropped by `drop if row_number(score, by=seller) > 1`",
    ] {
        assert!(explained.clean().contains(line), "{}", explained.out);
    }
    assert!(
        folder
            .run("diff f.dsf a.dsf b.dsf --items items")
            .clean()
            .contains("items dropped: 0 before, 1 after")
    );
    assert!(folder.run(&format!("check {layers}")).clean().contains("w = 2 from 0 to 9"));
    assert!(folder.run(&format!("dump {layers} --stage dag")).clean().contains("score (f.dsf)"));
}
