//! What the first release stored. It made these fixtures, which are never made again.
//!
//! `schema-1-answers.json` has its tokens, and what it answered from `schema-1.sqlite`.

use dsvm_follow::Follow;
use rusqlite::Connection;

use super::following::{follow_feed, reported, score};
use super::*;

const DATABASE: &[u8] = include_bytes!("fixtures/schema-1.sqlite");
const ANSWERS: &str = include_str!("fixtures/schema-1-answers.json");
const KEPT: &str = include_str!("fixtures/kept-form-1.json");

fn released_folder() -> TempDir {
    let then: Value = serde_json::from_str(ANSWERS).unwrap();
    let tokens = ["editor_token", "host_token"].map(|it| then[it].as_str().unwrap()).join(" ");
    let directory =
        folder(&[(".dsvm/.gitignore", "*\n"), (".dsvm/lock", ""), (SAVED_TOKENS, &tokens)]);
    std::fs::write(database(&directory), DATABASE).unwrap();
    directory
}

/// Objects may have gained keys.
#[track_caller]
fn assert_includes(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, value)| assert_includes(&now[key], value));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_includes(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

fn assert_whole(server: &Server) {
    let then: Value = serde_json::from_str(ANSWERS).unwrap();
    let as_host = server.as_holder_of(&server.host_token, "GET", "release?name=feed.dsf");
    assert_eq!(send(as_host.body(()).unwrap()).unwrap().0, 200);
    for (path, answer) in then["answers"].as_object().unwrap() {
        assert_includes(&server.get(path).1, answer);
    }
}

#[test]
fn a_database_of_schema_1_gives_the_same_answers_and_takes_new_versions() {
    let directory = released_folder();
    assert_whole(&Server::start(&directory));
    let server = Server::start(&directory);
    assert_whole(&server);
    assert_eq!(server.post("rollback", server.rollback("feed-old.dsf", 1)).1["version"], 3);
    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr", None);
    assert_eq!(server.released("feed.dsf").len(), 3);
    let altered = Connection::open(database(&directory))
        .unwrap()
        .execute("UPDATE versions SET source = ''", []);
    assert!(altered.unwrap_err().to_string().contains("immutable"));
}

#[test]
fn a_migration_that_fails_midway_changes_nothing() {
    let directory = released_folder();
    let execute = |sql| Connection::open(database(&directory)).unwrap().execute_batch(sql).unwrap();
    execute(
        "CREATE TRIGGER obstacle AFTER UPDATE ON versions WHEN old.name = 'rank.ds'
         BEGIN SELECT RAISE(ABORT, 'an obstacle'); END",
    );
    let before = std::fs::read(database(&directory)).unwrap();
    assert!(refusal_to_serve(&directory).contains("an obstacle"));
    assert!(std::fs::read(database(&directory)).unwrap() == before);
    execute("DROP TRIGGER obstacle");
    assert_whole(&Server::start(&directory));
}

/// Copies of a released version make it last long enough to be killed while its journal is there.
#[test]
fn a_migration_that_is_killed_midway_loses_nothing_and_leaves_no_token() {
    let directory = released_folder();
    let query = |sql: &str| -> i64 {
        Connection::open(database(&directory)).unwrap().query_row(sql, [], |it| it.get(0)).unwrap()
    };
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO versions SELECT 'many.ds', i, 0, 'm', '// ' || hex(randomblob(2000)), imports, setup, 0
        FROM n, versions WHERE name = 'rank.ds' AND number = 1";
    Connection::open(database(&directory)).unwrap().execute_batch(fill).unwrap();
    let (count, size) = (
        query("SELECT count(*) FROM versions"),
        std::fs::metadata(database(&directory)).unwrap().len(),
    );

    let journal = database(&directory).with_extension("sqlite-journal");
    let mut process =
        Running(serve(directory.path()).args(["--listen", "127.0.0.1:0"]).spawn().unwrap());
    // By then some changed pages are in the file itself.
    while journal.metadata().map_or(0, |it| it.len()) < size / 2 {
        assert!(
            process.0.try_wait().unwrap().is_none()
                && !database(&directory).with_extension("sqlite-wal").exists()
        );
        std::thread::yield_now();
    }
    drop(process);
    assert!(journal.exists());

    let server = Server::start(&directory);
    assert_whole(&server);
    assert_eq!((query("SELECT count(*) FROM versions"), query("PRAGMA user_version")), (count, 4));
    assert!(
        server
            .get("versions?name=many.ds")
            .1
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["is_damaged"] == false)
    );
    let file = String::from_utf8_lossy(&std::fs::read(database(&directory)).unwrap()).into_owned();
    assert!(!file.contains(&server.token) && !file.contains(&server.host_token));
}

#[test]
fn a_released_host_gets_no_version_that_it_would_read_differently() {
    let directory = released_folder();
    let server = Server::start(&directory);
    let for_old_host = |name: &str| {
        let request = server.request("GET", &format!("/api/release?name={name}"));
        let release = send(
            request
                .header("authorization", format!("Bearer {}", server.host_token))
                .body(())
                .unwrap(),
        )
        .unwrap()
        .1;
        let all = release["published"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|it| format!("{}@{}", it["name"].as_str().unwrap(), it["version"])))
    };
    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr + price * hour + rank(ctr)", None);
    server.publish("feed-experiment.dsf", "weight = 5", Some("feed.dsf"));
    server.publish("feed-new.dsf", "weight = 6", Some("feed.dsf"));
    server.publish("new.ds", "int f() { return 1; }", None);
    assert_eq!(server.released("feed.dsf").len(), 3);
    assert_eq!(for_old_host("feed.dsf"), ["feed.dsf@3", "feed-experiment.dsf@2"]);
    assert_eq!(for_old_host("new.ds"), [""; 0]);

    assert_eq!(
        server.post("withdraw", json!({ "name": "feed-experiment.dsf", "parent": 3 })).0,
        200
    );
    server.accept("rollback", server.rollback("feed.dsf", 2));
    assert_eq!(for_old_host("feed.dsf"), ["feed.dsf@5"]);
}

#[test]
fn a_kept_file_of_the_first_form_starts_a_host_with_no_workbench() {
    let disk = folder(&[("kept.json", KEPT)]);
    let kept = disk.path().join("kept.json");
    let feed = follow_feed(Follow::new("http://127.0.0.1:0", "", "feed.dsf", kept));
    assert_eq!(score(&feed, "feed-experiment.dsf"), "feed-experiment.dsf@2 15");
    assert_eq!(score(&feed, "feed-old.dsf"), "feed.dsf@3 11, falling back");
}

#[test]
fn the_requests_of_a_released_host_are_answered_in_the_form_that_it_keeps() {
    let directory = released_folder();
    let server = Server::start(&directory);
    let as_host = |method, path| {
        server
            .request(method, path)
            .header("authorization", format!("Bearer {}", server.host_token))
    };
    for known in [String::new(), format!("\"{}-10\"", &server.host_token[..4])] {
        let request = as_host("GET", "/api/release?name=feed.dsf").header("if-none-match", known);
        assert_eq!(send(request.body(()).unwrap()).unwrap(), (200, KEPT.parse().unwrap()));
    }
    let running = json!([{ "name": "feed.dsf", "version": 3 }]);
    let report = json!({ "host": "h", "follows": "feed.dsf", "running": running, "refused": [] });
    assert_eq!(
        send(as_host("POST", "/api/report").body(report.to_string()).unwrap()).unwrap().0,
        200
    );
    reported(&server, |host| host["running"] == running && host["needs_upgrade"] == true);
}

#[test]
fn a_file_beside_a_version_of_schema_1_is_offered_unless_it_was_published() {
    let directory = released_folder();
    let server = Server::start(&directory);
    for (text, is_offered) in
        [("int rank() { return 1; }\n", false), ("int rank() { return 9; }\n", true)]
    {
        std::fs::write(directory.path().join("rank.ds"), text).unwrap();
        assert_eq!(server.get("file?name=rank.ds").1["on_disk"], json!(is_offered.then_some(text)));
    }
}
