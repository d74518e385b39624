//! Models, on files of items.

use std::process::Command;

use crate::Folder;

const ITEMS: &str = include_str!("../../../model/tests/fixtures/named.csv");

fn folder(text: &str, items: &str) -> Folder {
    Folder::new(text, items)
        .with("named.txt", include_bytes!("../../../model/tests/fixtures/named.txt"))
        .with("named.json", include_bytes!("../../../model/tests/fixtures/named.json"))
}

#[test]
fn categories_go_by_their_names_as_in_pandas() {
    let text = "score = lightgbm('named.txt') == lightgbm && xgboost('named.json') == xgboost
        also = lightgbm('named.txt', features=[x, if(x > 9, 'Bern', city), shop + 0]) == lightgbm";
    for output in ["score", "also"] {
        assert_eq!(
            folder(text, ITEMS).run(&format!("score f.dsf --output {output}")).scores(),
            ["1"; 40]
        );
    }
}

#[test]
fn a_category_that_training_never_saw_is_as_missing_to_lightgbm() {
    let ran = folder("score = lightgbm('named.txt')", "x,city,shop\n1,Bern,11\n1,,\n1,Oslo,30\n")
        .run("score f.dsf");
    assert!(
        matches!(ran.scores()[..], [unseen, missing, known] if unseen == missing && unseen != known)
    );
}

#[test]
fn a_model_is_checked_explained_and_drawn_as_one_node() {
    let folder = folder("score = xgboost('named.json')", ITEMS);
    assert!(folder.run("check f.dsf").clean().contains("city: text"));
    assert!(folder.run("score f.dsf --explain 2").clean().contains("contribution of city = "));
    assert_eq!(folder.run("dump f.dsf --stage dag").clean().matches("[label=").count(), 1);
    folder
        .with("named.json", "{")
        .run("score f.dsf")
        .fails(65, "cannot load the model `named.json`: it is cut short");
}

#[test]
#[ignore = "it needs Python, with the packages of requirements.txt"]
fn the_example_goes_from_training_to_a_blended_score() {
    const BLEND: &str = include_str!("../../../examples/model/blend.dsf");
    let folder =
        Folder::new(&format!("{BLEND}agrees = learned == in_python"), "").with("blend.dsf", BLEND);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/model/train.py");
    assert!(Command::new("python3").arg(script).current_dir(&folder.0).status().unwrap().success());
    let agreement = folder.run("score f.dsf --items items.csv --output agrees");
    assert!(agreement.scores().len() > 20 && agreement.scores().iter().all(|it| *it == "1"));

    let page = include_str!("../../../docs/models.md");
    let [top, explained] =
        Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("dsvm ")))[..]
    else {
        panic!("the page has other commands")
    };
    assert_eq!(folder.run(top).scores().len(), 3);
    assert!(folder.run(explained).clean().contains("contribution of ctr = "));
    page.split("```dsf\n").skip(1).fold(folder, |folder, rest| {
        let folder = folder.with("f.dsf", rest.split_once("```").unwrap().0);
        assert_eq!(folder.run("score f.dsf --items items.csv").scores().len(), 40);
        folder
    });
}
