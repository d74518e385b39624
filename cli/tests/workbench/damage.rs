//! Stored data that has changed, or gone.

use dsvm::Engine;
use dsvm_follow::Follow;

use super::following::follow;
use super::*;

/// Changes the file in place, as a failing disk would.
fn damage(path: &Path, before: &str, after: &str) {
    let bytes = std::fs::read(path).unwrap();
    let at = bytes.windows(before.len()).position(|it| it == before.as_bytes()).unwrap();
    let file = std::fs::File::options().write(true).open(path).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, after.as_bytes(), at as u64).unwrap();
    // The clock may not have moved since the last write.
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}

#[test]
fn a_changed_byte_reaches_no_host_and_a_rollback_gets_past_it() {
    let directory = folder(&[]);
    let mut server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    server.publish("feed.dsf", "score = 1234 * ctr", None);
    server.publish("a.ds", "", None);
    server.stop();
    damage(&database(&directory), "1234 * ctr", "1235");

    let mut command = serve(directory.path());
    let mut server =
        Server::start_with(command.args(["--listen", "127.0.0.1:0"]).stderr(Stdio::piped()));
    let noticed = "version 2 of feed.dsf is damaged";
    let mut warnings = BufReader::new(server.process.0.stderr.take().unwrap()).lines();
    assert!(warnings.next().unwrap().unwrap().contains(noticed));
    assert_refused(server.get("release?name=feed.dsf"), 500, noticed);
    assert_eq!(server.released("a.ds"), ["1 "]);
    let opened = server.get("file?name=feed.dsf").1;
    assert!(opened["warning"].as_str().unwrap().contains(noticed) && opened["source"] == BASE);
    assert_eq!(server.get("versions?name=feed.dsf").1[0]["is_damaged"], true);

    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).0, 200);
    assert_eq!(server.released("feed.dsf"), [format!("3 {BASE}")]);
    assert_refused(server.post("rollback", server.rollback("feed.dsf", 2)), 422, "damaged");
}

#[test]
fn damage_to_an_import_or_a_setup_is_noticed_while_the_server_runs() {
    for (before, after) in
        [("return 1234", "return 1235"), ("\"base\":\"feed.dsf\"", "\"base\":\"feet")]
    {
        let directory = folder(&[("h.ds", "double h() { return 1234; }")]);
        let server = Server::start(&directory);
        server.publish("feed.dsf", BASE, None);
        server.publish("t.dsf", "weight = 3", Some("feed.dsf"));
        server.publish("t.dsf", "import \"h.ds\"\nweight = h()", Some("feed.dsf"));
        assert_eq!(server.released("feed.dsf").len(), 2);

        // A page of the database fills from its end, so the first match is in the newest row.
        damage(&database(&directory), before, after);
        assert_refused(server.get("release?name=feed.dsf"), 500, "version 2 of t.dsf is damaged");
        assert_eq!(server.post("withdraw", json!({ "name": "t.dsf", "parent": 2 })).0, 200);
        assert_eq!(server.released("feed.dsf").len(), 1);
    }
}

#[test]
fn a_database_that_is_cut_or_gone_does_not_start_as_new() {
    let directory = folder(&[]);
    Server::start(&directory).publish("feed.dsf", BASE, None);
    let whole = std::fs::read(database(&directory)).unwrap();
    let zeros = vec![0; whole.len()];
    for (bytes, cause) in [
        (&whole[..0], "is empty"),
        (&whole[..1], "is not a workbench's"),
        (&whole[..whole.len() / 2], "is damaged"),
        (&zeros[..], "is damaged"),
    ] {
        std::fs::write(database(&directory), bytes).unwrap();
        let refusal = refusal_to_serve(&directory);
        assert!(refusal.contains(cause) && refusal.contains("restore a backup"), "{refusal}");
        assert_eq!(std::fs::read(database(&directory)).unwrap(), bytes);
    }
    std::fs::remove_file(database(&directory)).unwrap();
    assert!(refusal_to_serve(&directory).contains("is missing"));
    std::fs::write(database(&directory), whole).unwrap();
    assert_eq!(Server::start(&directory).released("feed.dsf"), [format!("1 {BASE}")]);
}

#[test]
fn a_database_that_is_cut_under_the_server_takes_no_version_until_it_is_restored() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let (whole, next) = (
        std::fs::read(database(&directory)).unwrap(),
        server.publication(draft("feed.dsf", "score = ctr", None)),
    );
    std::fs::write(database(&directory), "").unwrap();
    assert_refused(server.post("publish", next.clone()), 500, "is empty");
    assert_refused(server.get("release?name=feed.dsf"), 500, "is empty");

    std::fs::write(database(&directory), whole).unwrap();
    eventually("the database", || (server.get("files").0 == 200).then_some(()));
    assert_eq!(server.post("publish", next).1["version"], 2);
}

#[test]
fn a_host_does_not_run_a_kept_file_that_has_changed() {
    let (directory, disk) = (folder(&[]), TempDir::new().unwrap());
    let server = Server::start(&directory);
    server.publish("a.ds", "int f() { return 1234; }", None);
    drop(follow(&server, "a.ds", &disk).script(&Engine::new()).unwrap());
    let kept = disk.path().join("kept.json");
    damage(&kept, "return 1234", "return 1235");

    let alone = Follow::new("http://127.0.0.1:0", "", "a.ds", &kept).script(&Engine::new());
    assert!(alone.unwrap_err().to_string().contains("kept.json: it is damaged"));
    let (program, _follower) = follow(&server, "a.ds", &disk).script(&Engine::new()).unwrap();
    let f = program.function::<(), i32>("f").unwrap();
    assert_eq!(dsvm::Instance::new(&program).unwrap().call(&f, ()).unwrap(), 1234);
    assert!(std::fs::read_to_string(kept).unwrap().contains("return 1234"));
}
