//! Formulas in an editor: on a sample, and as an overlay.

use dsvm_analysis::project::Project;
use dsvm_analysis::{Analysis, Context, File, edited, rename};

use crate::{context, marked, offered, repository, shown};

const BASE: &str = "# How often it is clicked.\nweight = 2 * ctr\ndecay(x) = 0.5 ^ x\nscore = weight * decay(age_hours)\n";

fn with_sample() -> Context {
    let folder = repository().join("examples/formulas");
    let (items, request) = (Some(folder.join("items.csv")), Some(folder.join("request.json")));
    Context { samples: Project { items, request, ..Project::default() }.samples(), ..context(&[]) }
}

fn formulas(text: &str) -> (Analysis, usize) {
    marked("a.dsf", text, with_sample())
}

fn overlay(text: &str) -> (Analysis, usize) {
    let base = Some(File { name: "base.dsf".into(), text: BASE.into() });
    marked("trial.dsf", text, Context { base, ..with_sample() })
}

#[test]
fn completion_knows_the_inputs_the_base_and_the_functions() {
    assert_eq!(offered(formulas("score = 2 * (like_$")), ["like_rate"]);
    assert_eq!(offered(formulas("score = user_$")), ["user_days"]);
    assert_eq!(offered(formulas("`click rate` = ctr\nscore = `click r$")), ["`click rate`"]);
    assert_eq!(offered(formulas("f(amount) = amou$")), ["amount"]);
    assert_eq!(offered(formulas("score = zs$")), ["zscore"]);
    assert_eq!(offered(overlay("weig$")), ["weight"]);
    assert_eq!(offered(formulas("score = 1 # ct$")), [""; 0]);
    assert_eq!(
        offered(marked("a.dsf", "a = user.age\nscore = user.$", context(&[]))),
        ["user.age"]
    );
    for name in dsvm_formula::tooling::built_in_names() {
        let (analysis, offset) = marked("a.dsf", &format!("x = {name}($"), context(&[]));
        assert!(analysis.signatures(offset).is_some_and(|it| !it.text.is_empty()), "{name}");
    }
}

#[test]
fn a_hover_shows_the_values_of_the_sample() {
    let values = |(analysis, offset): (Analysis, usize)| {
        let found = analysis.hover(offset).unwrap().1;
        (
            found.code,
            found.text,
            found.values.iter().map(|it| it.parse().unwrap()).collect::<Vec<f64>>(),
        )
    };
    let (code, _, ctr) = values(formulas("score = c$tr"));
    assert_eq!((code, ctr.len()), (vec!["input ctr".to_owned()], 5));
    let times = |factor: f64| ctr.iter().map(|it| factor * it).collect::<Vec<_>>();
    let replaced =
        (vec!["weight = 2 * ctr".to_owned()], "How often it is clicked.".to_owned(), times(2.0));
    assert_eq!(values(overlay("weight = 2 * wei$ght")), replaced);
    assert_eq!(values(overlay("wei$ght = 2 * weight")).2, times(4.0));
    assert_eq!(values(formulas("broken = (1 +\nscore = c$tr")).2, ctr);
    assert_eq!(values(formulas("score = ho$ur")).2, [20.0; 5]);
}

#[test]
fn a_syntax_error_hides_no_other_problem_and_causes_none() {
    let (analysis, _) = formulas("a = 1 +* 2\nkind = \"x\"\nb = (kind ==\nscore = a + b + ctrr");
    let problems = analysis.problems();
    let places: Vec<_> =
        problems.iter().map(|it| shown(&analysis, it.location.as_ref().unwrap())).collect();
    assert_eq!((places.len(), &*places[2]), (3, "a.dsf:4:ctrr"), "{problems:?}");
    assert!(edited(analysis.text(), &problems[2].fix).ends_with("+ ctr"));
    let (analysis, _) = overlay("wieght = 3");
    assert_eq!(edited(analysis.text(), &analysis.problems()[0].fix), "weight = 3");
    let (analysis, _) = formulas("score = sqtr(ctr)");
    assert_eq!(edited(analysis.text(), &analysis.problems()[0].fix), "score = sqrt(ctr)");
}

#[test]
fn an_overlay_leads_to_its_base_and_is_renamed_with_it() {
    let (trial, offset) = overlay("wei$ght = weight + decay(1)");
    assert_eq!(shown(&trial, &trial.definitions(offset)[0]), "base.dsf:2:weight");
    let edits = rename(&[&trial], offset, "click weight").unwrap();
    assert_eq!(
        edited(trial.text(), &edits["trial.dsf"]),
        "`click weight` = `click weight` + decay(1)"
    );
    assert_eq!(edited(BASE, &edits["base.dsf"]), BASE.replace("weight", "`click weight`"));
    for taken in ["score", "ctr"] {
        assert!(rename(&[&trial], offset, taken).unwrap_err().contains("would change"), "{taken}");
    }
    let (input, offset) = formulas("score = c$tr");
    assert!(rename(&[&input], offset, "x").unwrap_err().contains("belongs to the host"));
}
