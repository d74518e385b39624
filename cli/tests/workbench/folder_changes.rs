//! Files that change in the folder, beside their drafts and versions.

use std::time::SystemTime;

use super::*;

const THEIRS: &str = "score = price\n";

fn write(directory: &TempDir, text: &str, time: SystemTime) {
    let path = directory.path().join("feed.dsf");
    std::fs::write(&path, text).unwrap();
    std::fs::File::open(path).unwrap().set_modified(time).unwrap();
}

fn begin(server: &Server, source: &str) -> Value {
    let setup = server.get("file?name=feed.dsf").1["setup"].take();
    server.publication(json!({ "name": "feed.dsf", "source": source, "setup": setup }))
}

fn on_disk(server: &Server) -> Value {
    server.get("file?name=feed.dsf").1["on_disk"].take()
}

#[test]
fn a_file_that_changes_under_a_draft_is_shown_before_that_is_published() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    for theirs in [THEIRS, "score = 2 * price\n"] {
        let mine = begin(&server, "score = ctr\n");
        write(&directory, theirs, SystemTime::UNIX_EPOCH);
        let refusal = server.post("publish", mine.clone()).1;
        assert_eq!(
            refusal["consequences"][0]["diff"],
            format!("@@ -1 +1 @@\n-{theirs}+score = ctr\n")
        );
        assert!(server.accept("publish", mine)[0].contains("has changed in the folder"));
        assert_eq!(on_disk(&server), Value::Null);
    }
    let mine = begin(&server, THEIRS);
    write(&directory, THEIRS, SystemTime::now());
    assert_eq!(server.post("publish", mine).0, 200, "the draft has their change");
}

#[test]
fn a_file_is_offered_by_its_content_and_not_by_its_time() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", "score = ctr\n", None);
    write(&directory, BASE, SystemTime::now() + Duration::from_secs(3600));
    assert_eq!(on_disk(&server), Value::Null);
    write(&directory, THEIRS, SystemTime::UNIX_EPOCH);
    assert_eq!(on_disk(&server), THEIRS);

    // Neither a rollback nor a publish that says nothing of the file has taken it into account.
    server.publish("feed.dsf", "score = 2 * ctr\n", None);
    assert_eq!(server.post("rollback", server.rollback("feed.dsf", 1)).0, 200);
    assert_eq!(on_disk(&server), THEIRS);
}
