//! Who gets in, and how far.

use serde_json::json;

use super::*;

const MANUAL: &str = include_str!("../../../docs/workbench-api.md");
const ROUTES: &str = include_str!("../../../workbench/src/http/mod.rs");

/// The method and the path of each endpoint, from the manual, which must list all that are routed.
fn endpoints() -> Vec<(&'static str, &'static str)> {
    let rows = MANUAL.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(' '));
    let rows = rows.filter(|(_, rest)| rest.starts_with('/'));
    let listed: Vec<_> =
        rows.map(|(method, rest)| (method, rest.split(['`', '?']).next().unwrap())).collect();
    let routed = ROUTES.split(".route(\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    assert_eq!(routed.collect::<Vec<_>>(), listed.iter().map(|it| it.1).collect::<Vec<_>>());
    listed
}

#[test]
fn every_endpoint_needs_its_token_and_our_own_site() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let (editor, host) =
        (format!("Bearer {}", server.token), format!("Bearer {}", server.host_token));
    for (method, path) in
        endpoints().into_iter().chain([("GET", "/api/unknown"), ("PUT", "/api/publish")])
    {
        let status = |headers: &[(&str, &str)]| {
            let request = headers
                .iter()
                .fold(server.request(method, path), |it, (name, value)| it.header(*name, *value));
            send(request.body(()).unwrap()).unwrap().0
        };
        assert_eq!(status(&[]), 401, "{path}");
        for wrong in ["Bearer ", "Bearer 0", &editor[..editor.len() - 1], &server.token] {
            assert_eq!(status(&[("authorization", wrong)]), 401, "{path}");
        }
        let is_for_hosts =
            ["/api/release", "/api/model", "/api/report", "/metrics"].contains(&path);
        assert_eq!(status(&[("authorization", &host)]) != 403, is_for_hosts, "{path}");
        assert!(
            ![401, 403].contains(&status(&[("authorization", &editor), ("origin", &server.url)]))
        );
        for foreign in [
            ("origin", "http://other.example"),
            ("origin", "null"),
            ("origin", "http://127.0.0.1:1"),
            ("host", "other.example"),
        ] {
            assert_eq!(status(&[("authorization", &editor), foreign]), 403, "{path} {foreign:?}");
        }
    }
}

#[test]
fn the_page_needs_no_token_holds_none_and_answers_only_to_allowed_names() {
    let directory = folder(&[]);
    let options = ["--listen", "127.0.0.1:0", "--allow-host", "bench.example"];
    let server = Server::start_with(serve(directory.path()).args(options));
    let mut page = agent().get(&server.url).call().unwrap();
    assert!(
        page.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'self'")
    );
    let text = page.body_mut().read_to_string().unwrap();
    assert!(text.contains("dsvm workbench") && !text.contains(&server.token));
    for (name, status) in
        [("localhost:9", 200), ("[::1]:9", 200), ("Bench.example", 200), ("localhost.example", 403)]
    {
        assert_eq!(
            send(server.request("GET", "/").header("host", name).body(()).unwrap()).unwrap().0,
            status
        );
    }
    let help = serve(directory.path()).arg("--help").output().unwrap().stdout;
    assert!(String::from_utf8(help).unwrap().contains("[default: 127.0.0.1:"));
}

#[test]
fn an_allowed_origin_needs_no_matching_host_header() {
    let directory = folder(&[]);
    let options = ["--listen", "127.0.0.1:0", "--allow-host", "https://Bench.example:8443/"];
    let server = Server::start_with(serve(directory.path()).args(options));
    for (host, origin, status) in [
        (server.address(), "https://bench.example", 200),
        ("bench.example", "https://bench.example:8443", 200),
        (server.address(), "https://bench.example.other.example", 403),
        (server.address(), "https://bench.example@other.example", 403),
        ("bench.example", "http://localhost:1", 403),
        ("other.example", "https://bench.example", 403),
    ] {
        let request =
            server.as_editor("GET", "files").header("host", host).header("origin", origin);
        assert_eq!(send(request.body(()).unwrap()).unwrap().0, status, "{host} {origin}");
    }
    let refusal = serve(directory.path()).args(["--allow-host", "*.example"]).output().unwrap();
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("write one host name"));
}

#[test]
fn a_large_or_malformed_body_is_refused() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    let just_over = "#".repeat(4 << 20);
    assert_refused(server.post("check", draft("feed.dsf", &just_over, None)), 413, "limit");
    assert_refused(server.post("publish", json!({ "name": "feed.dsf" })), 400, "missing field");
    assert_refused(server.get("release"), 400, "missing field");
    assert_refused(send(server.as_editor("POST", "check").body("{").unwrap()).unwrap(), 400, "EOF");
}

#[test]
#[cfg(unix)]
fn no_path_or_import_leaves_the_folder() {
    const SECRET: &str = "int top_secret = ;";
    let (outside, directory) = (
        folder(&[("secret.ds", SECRET)]),
        folder(&[(".hidden/a.ds", SECRET), ("notes.txt", SECRET)]),
    );
    let secret = outside.path().join("secret.ds");
    let link = |target: &Path, name| {
        std::os::unix::fs::symlink(target, directory.path().join(name)).unwrap()
    };
    link(&secret, "link.ds");
    link(outside.path(), "linked");
    link(Path::new("notes.txt"), "notes.ds");
    link(Path::new(".dsvm/workbench.sqlite"), "tokens.csv");
    let server = Server::start(&directory);

    let listed = server.get("files").1;
    assert_eq!(
        listed.as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(),
        ["feed.dsf", "items.csv"]
    );
    let relative = format!("../{}/secret.ds", outside.path().file_name().unwrap().display());
    let absolute = secret.display().to_string();
    for path in [
        &*relative,
        &absolute,
        "link.ds",
        "linked/secret.ds",
        ".hidden/a.ds",
        "notes.ds",
        "notes.txt",
        "tokens.csv",
    ] {
        assert!([400, 404].contains(&server.get(&format!("file?name={path}")).0), "{path}");
        for (name, source) in
            [("a.ds", format!("import {path:?};")), ("a.dsf", format!("import {path:?}\ns = 1"))]
        {
            let (status, body) = server.try_to_publish(name, &source, None);
            assert!(!body.to_string().contains("top_secret"), "{body}");
            assert_refused((status, body), 422, "cannot import");
        }
        let (status, body) =
            server.try_to_publish("a.dsf", &format!("s = lightgbm({path:?})"), None);
        assert!(!body.to_string().contains("top_secret"), "{body}");
        assert_refused((status, body), 422, "cannot load the model");
        for key in ["items", "host", "base"] {
            let mut draft = draft("a.dsf", "s = 1", None);
            draft["setup"][key] = path.into();
            assert!([400, 404].contains(&server.post("try", draft).0), "{key} {path}");
        }
    }
    assert_eq!(server.try_to_publish("../a.ds", "", None).0, 400);
}
