//! What `score` prints, and its options.

use crate::{Folder, score};

#[test]
fn cells_pass_through_and_outputs_follow_in_every_tier() {
    let items = "id,note,x\n007,\"a, \"\"b\"\"\",1.50\n8,=1+1,\n9, c ,1e300\n";
    let expected =
        "id,note,x,a,b\n007,\"a, \"\"b\"\"\",1.50,1.6,3\n8,=1+1,,,\n9, c ,1e300,1e+300,2e+300\n";
    for options in ["--jit=off", "--jit=eager --items -", "--items items"] {
        assert_eq!(score("a = x + 0.1\nb = 2 * x", items, options).out, expected);
    }
    assert_eq!(score("s = x + 0.2", "x\n0.1\n", "").scores(), ["0.30000000000000004"]);
    assert_eq!(score("s = rank(x)", "x\n", "").clean(), "x,s\n");
}

#[test]
fn outputs_can_be_named_and_a_scored_file_can_be_scored_again() {
    let formulas = "half = x / 2\ns = half + 1";
    assert_eq!(score(formulas, "x\n4\n", "--output s --output half").clean(), "x,s,half\n4,3,2\n");
    assert_eq!(score(formulas, "x,s\n4,3\n", "--output half").clean(), "x,s,half\n4,3,2\n");
    score(formulas, "x\n4\n", "--output hlaf").fails(65, "did you mean `half`?");
    score(formulas, "x,half\n4,9\n", "").fails(65, "hides an input");

    let again = score(formulas, "s,x\n9,4\n", "");
    again.scores_with_warning("the output `s` replaces a column");
    assert_eq!(again.out, "x,s\n4,3\n");
}

#[test]
fn top_puts_nan_after_minus_infinity_and_missing_last_and_keeps_ties() {
    let items = "id,x\na,\nb,-1\nc,0\nd,1\ne,4\nf,1\ng,0.5\n";
    let ids = |top: usize| {
        let ran = score("s = log(x)", items, &format!("--top {top}"));
        ran.scores_with_warning("`s` is NaN or infinite in 2 rows, first in row 2 (line 3)");
        ran.out.lines().skip(1).map(|row| &row[..1]).collect::<String>()
    };
    assert_eq!((ids(99), ids(2)), ("edfgcba".to_owned(), "ed".to_owned()));
    assert_eq!(score("s = x", "x\n-0\n0\n-2\n-1\n", "--top 3").scores(), ["-0", "0", "-1"]);
}

#[test]
fn a_batch_function_sees_the_whole_file_unless_a_script_hides_it() {
    let items = (1..=5000).fold("x\n".to_owned(), |text, x| format!("{text}{x}\n"));
    assert_eq!(score("s = maximum(x)", &items, "").scores(), ["5000"; 5000]);

    // Rows that are printed before the bad cell is met show that the file was streamed.
    let folder = Folder::new("import \"own.ds\"\ns = rank(x)", items + "oops\n")
        .with("own.ds", "double rank(double x) { return -x; }");
    let ran = folder.run("score f.dsf");
    ran.fails(65, "row 5001");
    assert!(ran.out.starts_with("x,s\n1,-1\n2,-2\n"));
}

#[test]
fn requests_are_batches_of_their_own() {
    let items = "r,x\na,1\na,3\nb,7\nb,5\nb,6\nc,2\n";
    let by_request =
        |formulas, options| score(formulas, items, &format!("--request-id r {options}"));
    assert_eq!(by_request("s = rank(x)", "").scores(), ["2", "1", "1", "3", "2", "1"]);
    assert_eq!(by_request("s = x", "--top 2").scores(), ["3", "1", "7", "6", "2"]);
    assert!(by_request("s = sum(x)", "--explain 4").clean().contains("s = 18 "));
    score("s = x", "request,x\n1,1\n", "--request-id reqest").fails(65, "did you mean `request`?");
    score("s = x", "r,x\n,1\n", "--request-id r").fails(65, "row 1 (line 2) has no request id");
}

#[test]
fn a_request_may_end_anywhere_in_a_chunk() {
    for length in [1023, 1024, 1025, 2048] {
        let items = format!("r,x\n{}a,2\nb,0\n", "a,1\n".repeat(length - 1));
        assert_eq!(score("s = x", items, "--request-id r --top 1").scores(), ["2", "0"]);
    }
}

#[test]
fn a_request_that_comes_back_is_refused_where_that_would_matter() {
    let items = "r,x\na,1\nb,2\na,3\n";
    let message = "row 3 (line 4): request \"a\" comes back";
    score("s = rank(x)", items, "--request-id r").fails(65, message);
    score("s = rank(x)", items, "--request-id r --explain 1").fails(65, message);
    score("s = x", items, "--request-id r --top 1").fails(65, message);
    assert_eq!(score("s = x", items, "--request-id r").scores(), ["1", "2", "3"]);
}

#[test]
fn a_setting_must_be_read_and_must_not_clash() {
    let with = |options| score("w = 2\ns = w * x * default(hour, 5)", "x\n3\n", options);
    assert_eq!(with("--set hour=0.5").scores(), ["3"]);
    assert_eq!(with("--set hour=").scores(), ["30"]);
    with("--set hour=5%").fails(65, "it is a percentage");
    with("--set hour=1,5").fails(65, "write it with a decimal point");
    with("--set huor=1").fails(65, "no output reads it; did you mean `hour`?");
    with("--set hour=1 --set x=1").fails(65, "`x` is a column");
    with("--set hour=1 --set hour=2").fails(65, "twice");
    with("--set hour=1 --set w=2").fails(65, "that is a formula");
    with("--set hour=late").fails(65, "\"late\" is not a number");
    with("--set hour").fails(2, "NAME=VALUE");
    score("s = prise", "id,price\n1,2\n", "").fails(65, "did you mean `price`?");
}

#[test]
fn an_overlay_applies_or_is_an_error() {
    let with = |overlay| {
        let folder = Folder::new("weight = 2\ns = weight * x", "x\n3\n").with("o.dsf", overlay);
        folder.run("score f.dsf --overlay o.dsf")
    };
    assert_eq!(with("weight = 5").scores(), ["15"]);
    let refused = with("wieght = 5");
    refused.fails(65, "did you mean `weight`?");
    assert_eq!(refused.out, "");
}

#[test]
fn one_command_line_runs_both_arms() {
    let folder = Folder::new("w = hour\ny = x + 1\ns = w * y", "x\n3\n").with("o.dsf", "w = 2");
    let run = |command: &str| folder.run(&format!("{command} --items items --set hour=3"));
    assert_eq!(run("score f.dsf").scores(), ["12"]);
    assert_eq!(run("score f.dsf --overlay o.dsf").scores(), ["8"]);
    assert_eq!(run("score f.dsf --output y").scores(), ["4"]);
    for command in ["check f.dsf --overlay o.dsf", "dump f.dsf --overlay o.dsf", "diff f.dsf o.dsf"]
    {
        assert_ne!(run(command).clean(), "");
    }
    run("score f.dsf --overlay o.dsf --set day=1").fails(65, "no output reads it");
    run("score f.dsf --overlay o.dsf --output y").fails(65, "no output uses `w`");
}

#[test]
fn a_forgotten_setting_and_a_column_with_a_hyphen_get_their_causes() {
    let folder = Folder::new("s = x * hour * days", "x\n3\n").with("o.dsf", "s = x");
    for command in ["score f.dsf", "check f.dsf", "diff f.dsf o.dsf"] {
        let ran = folder.run(&format!("{command} --items items"));
        ran.fails(65, "pass --set hour=VALUE --set days=VALUE");
    }
    for items in ["id,click-rate\n1,2\n", "click,rate,click-rate\n5,1,2\n"] {
        let ran = score("s = 2 * click-rate", items, "");
        ran.fails(65, "write it between backquotes, as `click-rate`");
        assert!(!ran.err.contains("--set"), "{}", ran.err);
        assert_eq!(score("s = 2 * `click-rate`", items, "").scores(), ["4"]);
    }
}

#[test]
fn missing_scores_are_counted_by_every_command() {
    let folder =
        Folder::new("w = 1\ns = w / x", "id,x\na,\nb,0\nc,\n").with("o.dsf", "s = default(x, 1)");
    let warnings = "warning: `s` is NaN or infinite in 1 row, first in row 2 (line 3)\n\
                    warning: `s` is missing in 2 rows, first in row 1 (line 2)\n";
    for command in ["score f.dsf", "score f.dsf --top 1", "check f.dsf --items items"] {
        let ran = folder.run(command);
        assert_eq!((ran.code, &*ran.err), (Some(0), warnings), "{command}");
    }
    let ran = folder.run("diff f.dsf o.dsf --items items");
    assert!(ran.clean().contains("\nmissing scores: 2 before, 0 after\n"), "{}", ran.out);
}

#[test]
fn explain_shows_one_row_as_text_or_json() {
    let explain = |options| score("half = x / 2\ns = half + 1", "x\n4\n\n5\n", options);
    let expected = "x = 5       # an input\nhalf = 2.5  # x / 2\ns = 3.5     # half + 1\n";
    assert_eq!(explain("--explain 2").clean(), expected);
    let json: serde_json::Value = explain("--explain 2 --json").clean().parse().unwrap();
    assert_eq!(json["steps"][2]["value"], 3.5);
    explain("--explain 3").fails(65, "there is no row 3");
    explain("--explain 0").fails(2, "--explain");
    explain("--json").fails(2, "--explain");
}

#[test]
fn a_function_that_fails_or_never_returns_is_a_run_time_error() {
    let script = "int share(int n) { while (n < 0) {} return 12 / n; }";
    let run = |last: &str, options: &str| {
        let items = format!("x\n{}{last}\n", "3\n".repeat(2000));
        let folder = Folder::new("import \"own.ds\"\ns = share(x)", items).with("own.ds", script);
        folder.run(&format!("score f.dsf {options}"))
    };
    run("0", "").fails(70, "`share` failed in `s` for row 2001 (line 2002): division");
    run("-1", "--timeout 50ms").fails(70, "out of time");
    score("s = x", "x\n1\n", "--timeout 0s").fails(70, "out of time");
}
