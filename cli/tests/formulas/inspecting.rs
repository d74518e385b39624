//! `check`, `dump` and `diff`

use crate::Folder;

fn folder() -> Folder {
    Folder::new("weight = 2\ns = weight * x + (tag == \"a\")", "x,tag\n1,a\n2,b\n3,b\n")
        .with("o.dsf", "weight = -y")
        .with("script.ds", "int main() {}")
}

#[test]
fn check_lists_the_inputs_and_outputs() {
    let expected =
        "f.dsf\n  inputs (types assumed):\n    x: f64\n    tag: text\n  outputs:\n    s\n";
    assert_eq!(folder().run("check f.dsf script.ds").clean(), expected);
    let ran = folder().run("check f.dsf --overlay o.dsf --items items --set y=1");
    assert!(ran.clean().contains("    y: i64, per request\n    x: i64\n"), "{}", ran.out);
    let ran = Folder::new("s = a == b", "").run("check f.dsf --set b=books");
    assert!(ran.clean().contains("a: text\n"), "{}", ran.out);
}

#[test]
fn check_finds_errors_in_formulas_and_in_items() {
    folder().with("f.dsf", "a = b\nb = a").run("check f.dsf").fails(65, "depends on itself");
    folder().run("check f.dsf --overlay o.dsf --items items").fails(65, "`y` is neither");
    let items = format!("x,tag\n{}oops,a\n", "1,a\n".repeat(5000));
    folder().with("items", items).run("check f.dsf --items items").fails(65, "row 5001");
}

#[test]
fn check_warns_of_an_input_that_is_nearly_a_formula() {
    let ran =
        Folder::new("weight = 2\nclick = log(clicks)\ns = wieght * click", "").run("check f.dsf");
    let warning = "warning: f.dsf: `wieght` is taken for an input; did you mean `weight`?\n";
    assert_eq!((ran.code, &*ran.err), (Some(0), warning));
}

#[test]
fn dump_shows_each_stage() {
    let dump = |stage| folder().run(&format!("dump f.dsf --stage {stage}")).clean().to_owned();
    assert!(dump("dag").starts_with("digraph formulas {"));
    assert!(dump("code").contains("2.0 * _x"));
    let [bytecode, ir, asm] = ["bytecode", "ir", "asm"].map(dump);
    assert!(!bytecode.is_empty() && bytecode != ir && ir != asm);
}

#[test]
fn options_for_the_other_kind_of_file_are_bad_usage() {
    folder().run("dump f.dsf --stage ast").fails(2, "stages of formulas");
    folder().run("dump script.ds --stage dag").fails(2, "stages of a script");
    folder().run("check script.ds --overlay o.dsf").fails(2, "not a .dsf file");
    folder().run("check f.dsf --host host.dsi").fails(2, "--host is for scripts");
    folder().run("diff f.dsf o.dsf --top 3").fails(2, "--items");
}

#[test]
fn diff_compares_formulas_code_and_effect() {
    let formulas = "Formulas:\n- weight = 2\n+ weight = -y\n~ s is affected\n";
    assert_eq!(folder().run("diff f.dsf o.dsf").clean(), formulas);
    let ran = folder().run("diff f.dsf o.dsf --code");
    assert!(ran.clean().contains("\nCode:\n--- f.dsf\n+++ o.dsf\n"), "{}", ran.out);

    let effect = "\nEffect on `s`:\nscores changed: 3 of 3\nranks changed: 2 of 3\n\
        still in the top 1: 0\nbiggest moves:\n  row 1: rank 3 -> 1, score 3 -> 0\n";
    let ran = folder().run("diff f.dsf o.dsf --items items --set y=1 --top 1");
    assert_eq!(ran.clean(), format!("{formulas}{effect}"));

    let ran = folder().with("o.dsf", "weight = 2").run("diff f.dsf o.dsf --code");
    assert_eq!(ran.clean(), "Formulas: the same\n\nCode: the same\n");
}
