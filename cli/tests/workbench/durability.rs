//! The database, through crashes and releases.

use serde_json::json;

use super::*;

fn source_of(version: u64) -> String {
    format!("int f() {{ return {version}; }}\n{}", format!("// version {version} ").repeat(2000))
}

#[test]
fn a_kill_loses_no_acknowledged_version_and_leaves_none_in_part() {
    let (directory, mut acknowledged, mut tokens) = (folder(&[]), 0, None);
    for round in 0..12 {
        let mut server = Server::start(&directory);
        assert_eq!(*tokens.get_or_insert(server.token.clone()), server.token);
        let latest = server.get("versions?name=a.ds").1[0]["version"].as_u64().unwrap_or(0);
        assert!(
            [acknowledged, acknowledged + 1].contains(&latest),
            "{latest} after {acknowledged}"
        );
        let listed = server.get("versions?name=a.ds").1;
        for (number, version) in (1..=latest).rev().zip(listed.as_array().unwrap()) {
            assert!(version["version"] == number && version["source"] == source_of(number));
        }

        let (url, token) =
            (format!("{}/api/publish", server.url), format!("Bearer {}", server.token));
        let (sender, published) = std::sync::mpsc::channel();
        let publisher = std::thread::spawn(move || {
            for parent in latest.. {
                let body = with(
                    draft("a.ds", &source_of(parent + 1), None),
                    json!({ "message": "next", "parent": parent }),
                );
                let Ok(answer) = agent().post(&url).header("authorization", &token).send_json(body)
                else {
                    return;
                };
                assert_eq!(answer.status(), 200);
                sender.send(parent + 1).unwrap();
            }
        });
        acknowledged = published.recv().unwrap();
        std::thread::sleep(Duration::from_micros(3700 * round));
        server.process.0.kill().unwrap();
        publisher.join().unwrap();
        acknowledged = published.iter().last().unwrap_or(acknowledged);
    }
}

/// The fixture is never rebuilt: every release must open it.
fn with_fixture() -> (TempDir, PathBuf) {
    let tokens = ["e", "0"].map(|digit| digit.repeat(32)).join(" ");
    let directory = folder(&[(SAVED_TOKENS, &tokens), (".dsvm/workbench.sqlite", "")]);
    let database = database(&directory);
    std::fs::copy(format!("{REPOSITORY}/tests/fixtures/workbench-schema-1.sqlite"), &database)
        .unwrap();
    (directory, database)
}

#[test]
fn the_fixture_opens_whole() {
    let (directory, _) = with_fixture();
    let server = Server::start(&directory);
    let as_host = server.as_holder_of(&server.host_token, "GET", "release?name=feed.dsf");
    assert_eq!(send(as_host.body(()).unwrap()).unwrap().0, 200);
    let release = server.get("release?name=feed.dsf").1["published"].take();
    assert_eq!(
        (&release[0]["source"], &release[1]["name"], &release[2]),
        (&json!(BASE), &json!("feed-a.dsf"), &Value::Null)
    );
    assert_eq!(release[1]["imports"][0]["source"], "double twice(double x) { return 2 * x; }\n");
    let versions = server.get("versions?name=feed-b.dsf").1;
    assert_eq!(
        (&versions[0]["is_withdrawn"], &versions[1]["message"]),
        (&json!(true), &json!("Lighter, für alle"))
    );
    assert_eq!(server.get("file?name=feed-a.dsf").1["setup"]["inputs"]["hour"], "1");
    assert_eq!(
        server.post("rollback", json!({ "name": "feed-b.dsf", "to": 1, "parent": 2 })).0,
        200
    );
}

#[test]
fn a_newer_schema_or_a_second_server_is_refused_and_changes_nothing() {
    let (directory, database) = with_fixture();
    let first = Server::start(&directory);
    assert!(refusal_to_serve(&directory).contains("another workbench"));
    drop(first);

    const LAST_BYTE_OF_USER_VERSION: usize = 63;
    let mut bytes = std::fs::read(&database).unwrap();
    bytes[LAST_BYTE_OF_USER_VERSION] = 99;
    std::fs::write(&database, &bytes).unwrap();
    assert!(refusal_to_serve(&directory).contains("schema 99"));
    assert_eq!(std::fs::read(&database).unwrap(), bytes);
}

#[test]
fn a_slow_backup_holds_up_no_publishing() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let backup = rusqlite::Connection::open(database(&directory)).unwrap();
    let count = || backup.query_row("SELECT count(*) FROM versions", [], |row| row.get(0)).ok();
    backup.execute_batch("BEGIN").unwrap();
    assert_eq!(count(), Some(1));

    server.publish("feed.dsf", "score = ctr", None);
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).0, 200);
    assert_eq!(server.released("feed.dsf"), [format!("3 {BASE}")]);
    assert_eq!(count(), Some(1));

    drop(backup);
    let log = database(&directory).with_extension("sqlite-wal");
    eventually("an empty log", || (log.metadata().unwrap().len() == 0).then_some(()));
}

#[test]
fn a_copy_of_the_one_file_is_a_whole_backup() {
    let (directory, elsewhere) = (folder(&[]), folder(&[(".dsvm/lock", "")]));
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    std::fs::copy(database(&directory), database(&elsewhere)).unwrap();
    std::fs::copy(directory.path().join(SAVED_TOKENS), elsewhere.path().join(SAVED_TOKENS))
        .unwrap();
    let restored = Server::start(&elsewhere);
    assert_eq!(restored.token, server.token);
    assert_eq!(restored.released("feed.dsf"), [format!("1 {BASE}")]);
}
