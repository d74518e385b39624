//! `dsvm publish`, `dsvm rollback` and `dsvm pull`, from a copy of the folder.

use super::*;

const SPACED: &str = "weight = 2\n\nlift = 1\n\nscore = weight * ctr + price * hour + lift\n";

pub struct Copy<'a> {
    pub directory: TempDir,
    pub server: &'a Server,
}

impl Copy<'_> {
    /// The exit code, and all that it prints.
    pub fn run(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsvm"));
        command.args(arguments.split(' ')).current_dir(&self.directory);
        let output = command
            .env("DSVM_SERVER", &self.server.url)
            .env("DSVM_TOKEN", &self.server.token)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    #[track_caller]
    pub fn says(&self, arguments: &str, code: i32, text: &str) {
        let (found, said) = self.run(arguments);
        assert!(found == code && said.contains(text), "{found} {said}");
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.directory.path().join(name), text).unwrap();
    }
}

#[test]
fn a_job_publishes_what_has_changed_with_all_that_it_needs() {
    let directory = TempDir::new().unwrap();
    let server = Server::start(&directory);
    let model =
        std::fs::read_to_string(Path::new(REPOSITORY).join("model/tests/fixtures/named.txt"))
            .unwrap();
    let files = [
        ("dsvm.toml", "items = \"items.csv\"\n"),
        ("request.json", "{\"hour\": 1}"),
        ("feed-trial.dsf", "import \"lib/h.ds\"\nweight = h(ctr)\n"),
        ("lib/h.ds", "double h(double x) { return x; }\n"),
        ("model.txt", &*model),
    ];
    let copy = Copy { directory: folder(&files), server: &server };
    copy.says("publish -m x", 65, "name those to publish");
    copy.says("publish feed.dsf", 2, "--message");
    copy.says(
        "publish feed.dsf feed-trial.dsf --dry-run",
        0,
        "+weight = 2\n+score = weight * ctr + price * hour\nfeed-trial.dsf: loads on its new base",
    );
    assert_eq!(server.latest("feed.dsf"), 0);
    copy.says(
        "publish feed-trial.dsf feed.dsf -m First",
        0,
        "feed.dsf: published as version 1\nfeed-trial.dsf: published as version 1\n",
    );

    copy.write("feed.dsf", &format!("\u{feff}{}", BASE.replace('\n', "\r\n")));
    copy.says("publish -m Again", 0, "feed.dsf: unchanged\nfeed-trial.dsf: unchanged\n");
    copy.write("lib/h.ds", "double h(double x) { return 2 * x; }\n");
    copy.says(
        "publish -m Import",
        0,
        "feed.dsf: unchanged\nfeed-trial.dsf: published as version 2\n",
    );
    copy.says("rollback feed-trial.dsf", 0, "version 1 is published as version 3");
    copy.says("pull", 0, "lib/h.ds differs from what feed-trial.dsf@3 imports");
    copy.says("publish -m Nightly", 65, "this would undo version 3");
    copy.says("pull --overwrite", 0, "lib/h.ds: now as feed-trial.dsf@3 imports it");
    copy.write("feed.dsf", "weight = 2\nscore = weight * prise\n");
    copy.says("publish -m Slip", 65, "feed.dsf: ");
    copy.write("feed.dsf", &BASE.replace("= weight * ctr +", "= weight * ctr -"));
    copy.says("publish -m Sign", 65, "the order is reversed");
    copy.says("publish -m Sign --accept", 0, "feed.dsf: published as version 2");

    copy.write(
        "learnt.dsf",
        "x = ctr\ncity = \"Lima\"\nshop = 30\nscore = ctr + lightgbm(\"model.txt\")\n",
    );
    copy.says("publish learnt.dsf -m Model", 0, "published as version 1");
    let in_page = server.get("file?name=learnt.dsf").1;
    let in_page =
        json!({ "name": "learnt.dsf", "source": in_page["source"], "setup": in_page["setup"] });
    assert_eq!(server.post("try", in_page).1["count"], 3);
    let empty = Copy { directory: TempDir::new().unwrap(), server: &server };
    empty.says("pull", 0, "model.txt: now as learnt.dsf@1 imports it");
    assert!(
        ["model.txt", "lib/h.ds", "feed.dsf", "feed-trial.dsf"]
            .iter()
            .all(|name| empty.read(name) == copy.read(name))
    );
}

#[test]
fn what_was_done_in_the_page_is_pulled_and_never_undone_unseen() {
    let directory = folder(&[("request.json", "{\"hour\": 1}")]);
    let server = Server::start(&directory);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let copy = Copy { directory: folder(&[("feed.dsf", &windows(SPACED))]), server: &server };
    copy.says("publish feed.dsf -m First", 0, "version 1");
    let in_page = SPACED.replace("weight = 2", "weight = 3");
    server.publish("feed.dsf", &in_page, None);
    copy.says("publish -m Stale", 65, "this would undo version 2 by owner (\"a change\")");

    copy.write("feed.dsf", &windows(&SPACED.replace("lift = 1", "lift = 5")));
    copy.says("pull", 0, "feed.dsf: merged with version 2");
    let both = in_page.replace("lift = 1", "lift = 5");
    assert_eq!(copy.read("feed.dsf"), windows(&both));
    copy.says("pull", 0, "has all that is published");
    copy.says("publish -m Both", 0, "version 3");

    copy.says("rollback feed.dsf --dry-run", 0, "-lift = 5\n+lift = 1");
    copy.says("rollback feed.dsf -m Outage", 0, "feed.dsf: version 2 is published as version 4");
    copy.says("publish -m Nightly", 65, "Roll back to version 2: Outage");
    copy.write("feed.dsf", &windows(&format!("# Mine.\n\n{both}")));
    copy.says("pull", 0, "merged with version 4");
    assert_eq!(copy.read("feed.dsf"), windows(&format!("# Mine.\n\n{in_page}")));
    copy.write("feed.dsf", &windows(&in_page));
    copy.says("rollback feed.dsf", 0, "version 1 is published as version 5");
    copy.says("rollback feed.dsf", 65, "give --to");
    copy.says("rollback feed.dsf --to 9", 65, "has no version 9");
    copy.says("pull", 0, "feed.dsf: now version 5");
    assert_eq!(copy.read("feed.dsf"), windows(SPACED));

    copy.write("feed.dsf", &SPACED.replace("weight = 2", "weight = 8"));
    server.publish("feed.dsf", &SPACED.replace("weight = 2", "weight = 9"), None);
    copy.says("pull", 1, "conflicts with version 6");
    assert!(
        copy.read("feed.dsf")
            .contains("weight = 8\n||||||| original\nweight = 2\n=======\nweight = 9")
    );
    copy.says("publish -m Markers", 65, "feed.dsf: ");
    copy.says("pull --overwrite", 0, "now version 6");

    server.publish("a.dsf", "weight = 4", Some("feed.dsf"));
    copy.says("pull", 0, "a.dsf: now version 1");
    copy.says("rollback a.dsf", 65, "to stop it, run `dsvm withdraw a.dsf`");
    copy.says("withdraw feed.dsf", 65, "feed.dsf is not a published overlay");
    for _ in 0..2 {
        copy.says("withdraw a.dsf -m Failing", 0, "a.dsf is withdrawn");
        assert_eq!((server.latest("a.dsf"), server.released("feed.dsf").len()), (2, 1));
    }
    copy.says("publish -m Nightly", 0, "a.dsf: stays withdrawn");
    std::fs::write(directory.path().join(approval::REQUIRED.0), approval::REQUIRED.1).unwrap();
    copy.says("publish -m Back --overwrite", 0, "a.dsf: waits for approval");
}

#[test]
fn a_job_says_which_overlays_it_leaves_as_they_are() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let files = [("feed-new.dsf", "weight = 3"), ("request.json", "{\"hour\": 1}")];
    let copy = Copy { directory: folder(&files), server: &server };
    server.publish("feed.dsf", BASE, None);
    server.publish("gone.dsf", "weight = 4", Some("feed.dsf"));
    copy.says("publish --dry-run", 0, "feed-new.dsf is new, and is left out");
    copy.says("publish . --dry-run", 0, "hosts run gone.dsf, which this folder lacks");
    assert_eq!(copy.run("publish feed.dsf --dry-run"), (0, "feed.dsf: unchanged\n".to_owned()));

    std::fs::write(directory.path().join(approval::REQUIRED.0), approval::REQUIRED.1).unwrap();
    copy.write("cart.dsf", "score = ctr");
    copy.write("cart-new.dsf", "score = 2 * ctr");
    copy.says("publish cart.dsf cart-new.dsf -m New", 65, "run this again once it is approved");
}

#[test]
#[cfg(unix)]
fn a_pull_writes_nothing_through_a_link_and_a_failure_names_its_cause() {
    let (directory, outside) = (folder(&[]), TempDir::new().unwrap());
    let mut server = Server::start(&directory);
    server.publish("lib/a.ds", "int f() { return 1; }", None);
    let copy = Copy { directory: folder(&[]), server: &server };
    std::os::unix::fs::symlink(outside.path(), copy.directory.path().join("lib")).unwrap();
    copy.says("pull", 65, "not a file that the folder can have");
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);

    for (token, code, text) in
        [(server.host_token.clone(), 65, "read-only"), (String::new(), 2, "set DSVM_TOKEN")]
    {
        server.token = token;
        Copy { directory: folder(&[]), server: &server }.says("pull", code, text);
    }
    server.token = "0".to_owned();
    server.stop();
    Copy { directory: folder(&[]), server: &server }.says("pull", 65, "cannot reach");
}
