//! `dsvm test`, `dsvm fmt` and `dsvm.toml`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::{Ran, assert_fails, documented, dsvm, folder, repository, run, with_script};

fn within(folder: impl AsRef<Path>, arguments: &[&str]) -> Ran {
    run(dsvm(arguments).current_dir(folder))
}

#[test]
fn the_examples_tests_pass_with_no_host() {
    let ran = within(repository(), &["test", "examples"]);
    assert!(
        ran.code == Some(0) && ran.out.ends_with("\n6 passed, 0 failed\n"),
        "{}{}",
        ran.out,
        ran.err
    );
}

#[test]
fn a_failing_test_of_the_fraud_rule_shows_its_operands_and_its_line() {
    let rule = fs::read_to_string(repository().join("examples/fraud_rule.ds")).unwrap();
    let line = rule.lines().position(|it| it.contains("decision.score == 40")).unwrap() + 1;
    let ran = with_script(&["test"], rule.replace("{40, risky_method}", "{35, risky_method}"));
    assert_eq!(ran.code, Some(1));
    for shown in [
        "FAILED  a stolen card goes to review",
        "`decision.score` is 35",
        &format!("script.ds:{line}:5"),
        "2 passed, 2 failed",
    ] {
        assert!(ran.out.contains(shown), "{shown}: {}", ran.out);
    }
}

#[test]
fn declarations_can_be_written_by_hand_and_a_slip_shows_the_form() {
    let rule = "test \"an order\" { Order order = {.tier = Gold, .lines = {{.cents = 5}}}; assert(order.lines[0].cents == 5); }";
    let host = documented("script-tests.md", "dsi", "refund_count");
    let project =
        folder(&[("host.dsi", &host), ("rule.ds", rule), ("dsvm.toml", "host = 'host.dsi'")]);
    for arguments in [&["check", "host.dsi"][..], &["test", "--junit", "reports/new.xml"]] {
        let ran = within(&project, arguments);
        assert_eq!(ran.code, Some(0), "{}{}", ran.out, ran.err);
    }
    for (slip, advice) in [
        ("enum class Tier { Basic, Gold };", "write `enum Tier : int {"),
        ("struct Line { int cents; };", "needs its layout"),
        ("struct Line : size 24, align 8 { string sku @ 0; };", "write `string_view`"),
    ] {
        let project = folder(&[("host.dsi", slip)]);
        assert_fails(&within(&project, &["check", "host.dsi"]), 65, advice);
    }
}

#[test]
fn the_manuals_tests_do_what_it_shows() {
    let page = |language, words| documented("script-tests.md", language, words);
    let (fee, host, rule) =
        (page("dscript", "int fee("), page("dsi", "risk"), page("dscript", "bool allows("));
    let project = folder(&[
        ("fee.ds", &fee),
        ("shop/host.dsi", &host),
        ("shop/rule.ds", &rule),
        ("shop/dsvm.toml", "host = 'host.dsi'"),
    ]);
    let shown = page("console", "$ dsvm test fee.ds");
    assert_eq!(within(&project, &["test", "fee.ds"]).out, shown.split_once('\n').unwrap().1);
    assert!(within(&project, &["test", "shop"]).out.ends_with("2 passed, 0 failed\n"));
    assert_eq!(within(&project, &["fmt", "--check"]).code, Some(0));
}

#[test]
fn a_filter_limits_and_a_report_for_ci() {
    let tests = "test \"Spins\" { for (;;) {} }\ntest \"<a> & \\\"b\\\"\" { print(\"]]>\\x01\"); }\ntest \"grows\" { \"a\".repeat(1 << 24); }";
    let project = folder(&[
        ("a.ds", tests),
        ("b.ds", "test \"t\" { nope(); }"),
        ("no_tests.ds", "not checked"),
    ]);
    let ran = within(&project, &["test", "--timeout=50ms", "--max-memory=4M", "--junit=out.xml"]);
    assert_fails(&ran, 65, "cannot find `nope`");
    assert!(ran.out.ends_with("1 passed, 2 failed; b.ds was not run\n"), "{}", ran.out);
    let report = fs::read_to_string(project.path().join("out.xml")).unwrap();
    for part in [
        r#"<testsuite name="a.ds" tests="3" failures="2" errors="0">"#,
        r#"<testcase name="&lt;a&gt; &amp; &quot;b&quot;" classname="a.ds" file="a.ds" line="2""#,
        "<system-out>]]&gt;\u{fffd}\n</system-out>",
        r#"<error message="error: cannot find `nope`">"#,
    ] {
        assert!(report.contains(part), "{part}: {report}");
    }
    assert_eq!(
        within(&project, &["test", "a.ds", "--filter=spin", "--timeout=50ms"]).code,
        Some(1)
    );
    assert_eq!(within(&project, &["test", "a.ds", "--filter=<A>"]).code, Some(0));
    assert_fails(&within(&project, &["test", "a.ds", "--filter=typo"]), 65, "no test has `typo`");
    assert_fails(&within(&project, &["test", "no_tests.ds"]), 65, "there are no tests");
}

#[test]
fn formatting_keeps_marks_and_line_ends_and_leaves_what_does_not_parse() {
    let files = [
        ("a.ds", "\u{feff}int  a=1;\r\nint b;"),
        ("more/b.DSF", "x=1"),
        ("bad.ds", "int  a = ;"),
        (".hidden/c.ds", "int  c;"),
        ("fine.ds", "int a;\n"),
    ];
    let project = folder(&files);
    let texts = || files.map(|(name, _)| fs::read_to_string(project.path().join(name)).unwrap());
    let checked = within(&project, &["fmt", "--check", "a.ds", "more", "fine.ds"]);
    assert_eq!(
        (checked.code, &*checked.out),
        (Some(1), "would format a.ds\nwould format more/b.DSF\n")
    );
    assert_eq!(texts(), files.map(|it| it.1));
    assert_fails(&within(&project, &["fmt"]), 65, "bad.ds:1:10");
    assert_eq!(
        texts(),
        ["\u{feff}int a = 1;\r\nint b;\r\n", "x = 1\n", files[2].1, files[3].1, files[4].1]
    );
    assert_eq!(within(&project, &["fmt", "--check", "a.ds", "more"]).code, Some(0));
    assert_fails(&within(&project, &["fmt", "notes.txt"]), 65, "neither .ds nor .dsf");
}

#[test]
fn every_command_takes_the_host_and_the_samples_from_the_project() {
    let project = folder(&[
        (
            "dsvm.toml",
            &format!(
                "\u{feff}{}",
                documented("editors.md", "toml", "host =").replace('\n', "\r\n")
            ),
        ),
        ("host.dsi", "const int LIMIT = 7;"),
        ("rules/a.ds", "int main() { return LIMIT; }"),
        ("samples/items.csv", "qid,ctr,click\n1,0.5,1\n1,0.25,0\n"),
        ("samples/request.json", r#"{"hour": 2}"#),
        ("feed.dsf", "weight = hour\nscore = weight * ctr"),
        ("evening.dsf", "weight = weight + 1"),
        ("feed-trial.dsf", "weight = 3 * weight"),
    ]);
    let rules = project.path().join("rules");
    assert_eq!(within(&rules, &["run", "a.ds"]).code, Some(7));
    for arguments in [
        &["check"][..],
        &["build", "a.ds", "-o", "a.dsb"],
        &["dump", "a.ds"],
        &["eval", "../feed.dsf", "--label=click"],
    ] {
        let ran = within(&rules, arguments);
        assert_eq!((ran.code, &*ran.err), (Some(0), ""), "{arguments:?}");
    }
    assert_eq!(within(&project, &["score", "feed.dsf", "--columns="]).out, "score\n1\n0.5\n");
    fs::write(project.path().join("other.csv"), "qid,ctr\n1,4\n").unwrap();
    let piped = Stdio::from(fs::File::open(project.path().join("other.csv")).unwrap());
    assert_eq!(
        run(dsvm(&["score", "feed.dsf", "--columns="]).current_dir(&project).stdin(piped)).out,
        "score\n8\n"
    );

    fs::write(project.path().join("dsvm.toml"), "\nhots = 'host.dsi'").unwrap();
    assert_fails(
        &within(&project, &["check", "rules"]),
        65,
        "dsvm.toml, line 2: unknown field `hots`",
    );
}
