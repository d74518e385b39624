//! Models, and imported formulas, travel with their versions.

use dsvm::Engine;
use dsvm_formula::{Batch, Followed, Schema, Scorer, Settings, Type};

use super::following::{follow, reported};
use super::*;

const TEXT: &str = "import 'common.dsf'\nscore = boost * lightgbm('ranker.txt')\n";

/// A model of one split on `ctr`, padded to several parts.
fn model(leaf: u32) -> String {
    format!(
        "tree\nversion=v4\nmax_feature_idx=0\nfeature_names=ctr\nnum_tree_per_iteration=1\nTree=0\nnum_leaves=2\nnum_cat=0\n\
         split_feature=0\nthreshold=0.3\ndecision_type=2\ninternal_count=2\nleft_child=-1\nright_child=-2\n\
         leaf_value=1 {leaf}\nleaf_count=1 1\nend of trees\n{}",
        " ".repeat(5 << 20)
    )
}

fn start(follow: dsvm_follow::Follow) -> Followed {
    Followed::start(
        follow,
        &Engine::new(),
        &Schema::new().item("ctr", Type::F64),
        Settings::default(),
    )
    .unwrap()
}

fn score(feed: &Followed, overlay: Option<&str>) -> f64 {
    let (inputs, mut scorer) = ([("ctr", (&[0.5]).into())], Scorer::new());
    feed.score(&mut scorer, overlay, &Batch::new(1, &inputs)).unwrap().scores.first().values()[0]
}

fn publish(server: &Server, name: &str, text: &str, base: Option<&str>) {
    let mut draft = draft(name, text, base);
    draft["setup"]["inputs"] = json!({});
    let (status, body) = server.post("publish", server.publication(draft));
    assert_eq!(status, 200, "{body}");
}

fn kept_models(disk: &TempDir) -> Vec<(PathBuf, std::time::SystemTime)> {
    let entries = disk.path().join("kept.json.models").read_dir().unwrap().flatten();
    entries.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())).collect()
}

#[test]
fn a_host_downloads_a_model_only_when_it_changes() {
    let (directory, disk) = (
        folder(&[("ranker.txt", &model(3)), ("common.dsf", "boost = 10")]),
        TempDir::new().unwrap(),
    );
    let server = Server::start(&directory);
    publish(&server, "feed.dsf", TEXT, None);
    assert!(server.get("release?name=feed.dsf").1.to_string().len() < 1000);
    let feed = start(follow(&server, "feed.dsf", &disk));
    let (first, downloaded) = (score(&feed, None), kept_models(&disk));

    // An overlay gets the model that its base was published with, whatever the folder has now.
    std::fs::write(directory.path().join("ranker.txt"), model(7)).unwrap();
    publish(&server, "a.dsf", "score = score + lightgbm('ranker.txt')", Some("feed.dsf"));
    reported(&server, |host| host["running"][1]["name"] == "a.dsf");
    assert_eq!((first, score(&feed, Some("a.dsf")), kept_models(&disk)), (30.0, 33.0, downloaded));

    publish(&server, "feed.dsf", TEXT, None);
    assert!(
        server.get("versions?name=feed.dsf").1[0]["diff"]
            .as_str()
            .unwrap()
            .contains("+the model with the checksum")
    );
    reported(&server, |host| host["running"][0]["version"] == 2);
    assert_eq!([None, Some("a.dsf")].map(|it| score(&feed, it)), [70.0, 77.0]);

    std::fs::remove_file(directory.path().join("ranker.txt")).unwrap();
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).0, 200);
    reported(&server, |host| host["running"][0]["version"] == 3);
    assert_eq!(score(&feed, None), 30.0);

    // A damaged copy is fetched again, and a whole one needs no workbench.
    drop(feed);
    kept_models(&disk).iter().for_each(|(path, _)| std::fs::write(path, model(9)).unwrap());
    assert_eq!(score(&start(follow(&server, "feed.dsf", &disk)), None), 30.0);
    let again = follow(&server, "feed.dsf", &disk);
    drop(server);
    assert_eq!(score(&start(again), None), 30.0);
}

#[test]
fn only_a_model_inside_the_folder_can_be_published() {
    let directory = folder(&[("broken.txt", "tree\n"), (".hidden.txt", &model(2))]);
    let server = Server::start(&directory);
    for (path, reason) in [
        ("broken.txt", "cut short"),
        ("absent.txt", "there is no file"),
        (".hidden.txt", "no hidden part"),
        ("../a.txt", "outside the folder"),
        ("feed.dsf", "no model's file"),
    ] {
        assert_refused(
            server.try_to_publish("a.dsf", &format!("score = lightgbm('{path}')"), None),
            422,
            reason,
        );
    }
    assert_refused(server.get("model?checksum=0&part=0"), 404, "no published model");
}
