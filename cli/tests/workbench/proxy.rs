//! Behind nginx, with a certificate from a private authority.

use std::net::{TcpListener, TcpStream};

use dsvm::Engine;
use dsvm_follow::Follow;

use super::*;

const CERTIFICATES: &str = "
    new='req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    openssl $new -subj /CN=authority -keyout authority.key -out authority.pem
    openssl $new -subj /CN=localhost -keyout bench.key -out bench.pem -CA authority.pem -CAkey authority.key \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";

struct Nginx {
    _process: Running,
    directory: TempDir,
    port: u16,
}

impl Nginx {
    /// `listen` is what follows the port.
    fn before(server: &Server, listen: &str) -> Nginx {
        let directory = TempDir::new().unwrap();
        let made = Command::new("sh").args(["-ec", CERTIFICATES]).current_dir(&directory).output();
        assert!(made.as_ref().unwrap().status.success(), "{made:?}");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{
                 access_log off; {temporary}
                 server {{
                     listen 127.0.0.1:{port} {listen};
                     ssl_certificate bench.pem; ssl_certificate_key bench.key;
                     location / {{ proxy_pass {}; }}
                 }}
             }}",
            server.url
        );
        std::fs::write(directory.path().join("nginx.conf"), settings).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(directory.path());
        let process = Running(command.spawn().unwrap());
        eventually("nginx", || TcpStream::connect(("127.0.0.1", port)).ok());
        Nginx { _process: process, directory, port }
    }
}

#[test]
#[ignore = "needs nginx, openssl, chromium and chromedriver"]
fn a_browser_publishes_through_a_default_proxy_pass_with_tls() {
    let directory = folder(&[("feed.dsf", "score = ctr")]);
    let options = ["--listen", "127.0.0.1:0", "--allow-host", "bench.localhost"];
    let server = Server::start_with(serve(directory.path()).args(options));
    let nginx = Nginx::before(&server, "ssl");
    let browser = webdriver::Browser::start();
    browser.go(&format!("https://bench.localhost:{}/#token={}", nginx.port, server.token));
    browser.publish("Through nginx", 1);

    let mut pull = Command::new(env!("CARGO_BIN_EXE_dsvm"));
    pull.args(["pull", "--server", &format!("https://localhost:{}", nginx.port)])
        .current_dir(&nginx.directory);
    pull.env("DSVM_TOKEN", &server.token)
        .env("SSL_CERT_FILE", nginx.directory.path().join("authority.pem"));
    assert_eq!(pull.output().unwrap().stdout, b"feed.dsf: now version 1\n");

    browser.go(&format!("https://other.localhost:{}/#token={}", nginx.port, server.token));
    let status = "fetch('api/files', { method: 'POST' }).then((answer) => answer.status)";
    assert_eq!(browser.evaluate(status), 403);
}

#[test]
#[ignore = "needs nginx and openssl"]
fn a_host_trusts_a_private_authority_only_when_told_to() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("a.ds", "int f() { return 1; }", None);
    let nginx = Nginx::before(&server, "ssl");
    let follow = |host: &str| {
        let url = format!("https://{host}:{}", nginx.port);
        Follow::new(&url, &server.host_token, "a.ds", nginx.directory.path().join("kept.json"))
    };
    let refusal = |follow: Follow| follow.script(&Engine::new()).unwrap_err().to_string();
    let authority = std::fs::read(nginx.directory.path().join("authority.pem")).unwrap();
    assert!(refusal(follow("localhost")).contains("UnknownIssuer"));
    assert!(
        refusal(follow("localhost").trust_certificates(b"authority.pem"))
            .contains("no certificate")
    );
    assert!(
        refusal(follow("127.0.0.1").trust_certificates(&authority)).contains("not valid for name")
    );

    let _host = follow("localhost").trust_certificates(&authority).script(&Engine::new()).unwrap();
    server.publish("a.ds", "int f() { return 2; }", None);
    following::reported(&server, |host| host["running"][0]["version"] == 2);
}

/// The system's authorities are a matter of the environment, so the host is a process of its own.
#[test]
#[ignore = "needs nginx and openssl"]
fn a_host_trusts_the_systems_authorities() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    server.publish("feed.dsf", BASE, None);
    let nginx = Nginx::before(&server, "ssl");
    let mut host =
        browser::example_host(&format!("https://localhost:{}", nginx.port), &server, &directory);
    host.env("SSL_CERT_FILE", nginx.directory.path().join("authority.pem"));
    let _host = Running(host.stdout(Stdio::null()).spawn().unwrap());
    following::reported(&server, |host| host["running"][0]["version"] == 1);
}
