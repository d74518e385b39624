//! Quotes that are out of place, and the option that says how a file means them.

use crate::score;

#[test]
fn a_stray_quote_is_an_error_at_its_row() {
    let items = "id,title,price\n1,\"Best kettle,10\n2,plain,20\n3,\"lamp\",30\n";
    let ran = score("s = price", items, "");
    ran.fails(65, "row 1 (line 2) opens a quote that closes only on line 4");
    assert_eq!(ran.out, "");
    assert_eq!(score("s = price", items, "--quotes none").scores(), ["10", "20", "30"]);

    let items = "id,\"title,price\n1,\"lamp\",30\n";
    score("s = price", items, "").fails(65, "the header opens a quote");
}

#[test]
fn a_cell_whose_lines_look_like_rows_is_refused_until_the_user_says() {
    for line_end in ["\n", "\r\n", "\r"] {
        let lines = ["id,title,price", "1,\"Best kettle,10", "", "2,plain,20", "3,lamp 27\",30"];
        let with = |options| score("s = price", lines.join(line_end), options);
        with("").fails(65, "row 1 (line 2) has a quoted cell that goes on to line 5");
        with("")
            .fails(65, "--quotes standard if it is one cell, or --quotes none if they are rows");
        assert_eq!(with("--quotes none").scores(), ["10", "20", "30"]);
        assert!(with("--quotes standard").clean().ends_with("lamp 27\",30,30\n"));
    }
    let prose = "id,title,price\n1,\"A kettle,\nwith a lid\",10\n";
    assert!(score("s = price", prose, "").clean().ends_with("with a lid\",10,10\n"));
}

#[test]
fn tab_separated_titles_keep_their_quotes() {
    let items = "title\tx\n\"Big sale\t1\nmug\t2\n\"Blue\" pen\t3\n";
    score("s = x", items, "").fails(65, "pass --quotes none");
    let expected = "title,x,s\n\"\"\"Big sale\",1,1\nmug,2,2\n\"\"\"Blue\"\" pen\",3,3\n";
    assert_eq!(score("s = x", items, "--quotes none").clean(), expected);
    score("s = x", "title\tx\n\"Blue\" pen\t3\n", "")
        .fails(65, "row 1 (line 2) has a quote that closes");
}

#[test]
fn the_backslashes_of_spark_are_named_and_read() {
    for (rows, titles) in [
        ("\"monitor 27\\\"\",1\nmug,2\n", "\"monitor 27\"\"\",1,1\nmug,2,2\n"),
        ("\"27\\\"\",1\n\"a, b\",2\n", "\"27\"\"\",1,1\n\"a, b\",2,2\n"),
        ("\"27\\\", \\\\ 4k\",1\n", "\"27\"\", \\ 4k\",1,1\n"),
    ] {
        let with = |options| score("s = x", format!("title,x\n{rows}"), options);
        with("").fails(65, "--quotes backslash");
        assert_eq!(with("--quotes backslash").clean(), format!("title,x,s\n{titles}"));
    }
    let folder = "title,x\n\"C:\\items\\\",1\n";
    assert_eq!(score("s = x", folder, "").clean(), "title,x,s\nC:\\items\\,1,1\n");
}
