//! Which output ranks, and among which items.

use crate::{Folder, score};

const ITEMS: &str = "ctr,price\n0.25,2\n0.5,8\n";

#[test]
fn top_ranks_by_score_and_the_columns_keep_the_order_of_the_file() {
    let ran = score("debug = -ctr\nscore = ctr * price", ITEMS, "--top 1");
    assert_eq!(ran.clean(), "ctr,price,debug,score\n0.5,8,-0.5,4\n");
    let ran = score("score = ctr * price\ndebug = -score", ITEMS, "--top 1");
    assert_eq!(ran.clean(), "ctr,price,score,debug\n0.5,8,4,-4\n");
}

#[test]
fn among_other_outputs_top_needs_the_choice_of_the_user() {
    let with = |options| score("a = -ctr\nb = price", ITEMS, options);
    with("--top 1").fails(2, "whether to rank by `a` or by `b`; pass --output NAME");
    assert_eq!(with("--top 1 --output b --output a").clean(), "ctr,price,b,a\n0.5,8,8,-0.5\n");
    assert_eq!(with("").scores(), ["2", "8"]);
}

#[test]
fn fusion_gives_no_credit_to_what_was_not_retrieved() {
    let formulas = "score = reciprocal_rank(bm25, 60) + reciprocal_rank(vec, 60)";
    let ran = score(formulas, "id,bm25,vec\n1,9,\n2,,0.9\n3,,0.8\n4,5,0.1\n", "--top 4");
    assert_eq!(ran.clean().lines().skip(1).map(|row| &row[..1]).collect::<String>(), "4123");
}

fn log(header: &str, rows: &str) -> Folder {
    Folder::new("score = x", format!("{header},x,y\n{rows}")).with("o.dsf", "score = y")
}

#[test]
fn diff_compares_within_each_request() {
    let report = "scores changed: 4 of 4\nranks changed: 4 of 4\n\
        winners changed: 2 of 2 requests, by `r`\nstill in the top 1: 0 of 2\n\
        biggest moves:\n  row 1: rank 1 -> 2, score 9 -> 8\n";
    for rows in ["a,9,8\na,8,9\nb,2,1\nb,1,2\n", "a,9,8\nb,2,1\na,8,9\nb,1,2\n"] {
        let ran = log("r", rows).run("diff f.dsf o.dsf --items items --request-id r --top 1");
        assert!(ran.clean().ends_with(report), "{}", ran.out);
    }
}

#[test]
fn diff_gives_each_request_its_own_batch_and_finds_a_column_of_ids() {
    let folder = log("Request ID", "a,9,0\na,7,0\nb,3,0\nb,1,0\n")
        .with("f.dsf", "score = x - mean(x)")
        .with("o.dsf", "score = if(rank(x) == 1, 1, -1)");
    let ran = folder.run("diff f.dsf o.dsf --items items");
    assert!(ran.clean().contains("scores changed: 0 of 4\n"), "{}", ran.out);
    assert!(ran.out.contains("0 of 2 requests, by `Request ID`"), "{}", ran.out);
    folder.run("score f.dsf").scores_with_warning("pass --request-id Request ID");
}
