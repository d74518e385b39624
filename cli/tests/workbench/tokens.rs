//! Named tokens, and the history that names their holders.

use super::*;

fn token_command(directory: &TempDir, arguments: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_dsvm"))
        .arg("token")
        .arg(directory.path())
        .args(arguments)
        .output()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap().trim().to_owned(),
    )
}

fn session(server: &Server, token: &str) -> (u16, Value) {
    send(server.as_holder_of(token, "GET", "session").body(()).unwrap()).unwrap()
}

#[test]
fn a_token_is_stored_as_a_hash_allows_its_role_and_can_be_revoked() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let (reviewer, job) =
        (server.new_token("reviewer", "person"), server.new_token("nightly", "ci"));
    assert_eq!(session(&server, &job).1["name"], "nightly");
    assert_refused(
        server.post("tokens/add", json!({ "name": "Reviewer", "role": "ci" })),
        422,
        "has a token already",
    );
    assert_refused(
        server.post("tokens/add", json!({ "name": "a\nb", "role": "ci" })),
        400,
        "one line",
    );
    assert_refused(
        server.post_as(&reviewer, "tokens/add", json!({ "name": "x", "role": "admin" })),
        403,
        "only an admin",
    );
    assert_refused(
        server.post_as(&job, "tokens/revoke", json!({ "name": "owner" })),
        403,
        "only an admin",
    );
    assert_refused(server.post("tokens/revoke", json!({ "name": "OWNER" })), 422, "lock you out");

    assert_eq!(server.post("tokens/revoke", json!({ "name": "reviewer" })).0, 200);
    assert_refused(session(&server, &reviewer), 401, "reviewer was revoked by owner");
    assert_refused(session(&server, &job[..30]), 401, "was all of it copied?");
    assert_refused(session(&server, &"0".repeat(40)), 401, "another folder");
    assert_refused(session(&server, "password"), 401, "not a token");
    assert_refused(session(&server, &server.host_token), 403, "for hosts");

    let stored = String::from_utf8_lossy(&std::fs::read(database(&directory)).unwrap())
        .into_owned()
        + &server.get("tokens").1.to_string();
    assert!(
        stored.contains("nightly")
            && [&reviewer, &job, &server.token].iter().all(|it| !stored.contains(&it[8..]))
    );
}

#[test]
fn the_command_makes_and_revokes_tokens_beside_a_running_server() {
    let directory = folder(&[]);
    assert!(token_command(&directory, &["rescue"]).1.contains("start `dsvm serve` on it first"));
    let server = Server::start(&directory);
    let (_, token) = token_command(&directory, &["rescue", "--role", "admin"]);
    assert_eq!(session(&server, &token).1["role"], "admin");
    assert!(token_command(&directory, &["rescue", "--revoke"]).0);
    eventually("its end", || (session(&server, &token).0 == 401).then_some(()));
    assert!(token_command(&directory, &["rescue", "--revoke"]).1.contains("rescue has no token"));
    server.publish("feed.dsf", BASE, None);
}

#[test]
fn one_history_says_who_changed_each_file_and_why() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let on_call = server.new_token("on call", "person");
    server.publish("feed.dsf", BASE, None);
    server.publish("a.dsf", "weight = 3", Some("feed.dsf"));
    server.publish("feed.dsf", &BASE.replace("hour", "hour + 1"), None);
    let rollback = with(server.rollback("feed.dsf", 1), json!({ "message": "Clicks fell" }));
    let accept = server.post("rollback/preview", rollback.clone()).1["accept"].take();
    assert_eq!(
        server.post_as(&on_call, "rollback", with(rollback, json!({ "accept": accept }))).0,
        200
    );
    for parent in 1..=28 {
        server.post("share", json!({ "name": "a.dsf", "layer": "l", "share": parent as f64 / 100.0, "parent": parent }));
    }

    let line = |it: &Value| {
        format!("{} {} {} {}", it["name"], it["version"], it["author"], it["message"])
            .replace('"', "")
    };
    let first = server.get("history").1;
    assert_eq!(line(&first["changes"][0]), "a.dsf 29 owner Give it 28% of the layer l");
    assert_eq!(
        line(&first["changes"][28]),
        "feed.dsf 3 on call Roll back to version 1: Clicks fell"
    );
    let second = server.get(&format!("history?before={}", first["older"])).1;
    assert_eq!(
        Vec::from_iter(second["changes"].as_array().unwrap().iter().map(line)),
        ["a.dsf 1 owner a change", "feed.dsf 1 owner a change"]
    );
    assert!(second["older"].is_null());
}
