//! Many connections, and few file descriptors.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;

use super::*;

fn start_with_descriptors(directory: &TempDir, most: u64) -> Server {
    rlimit::increase_nofile_limit(16_384).unwrap();
    let mut command = serve(directory.path());
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || rlimit::Resource::NOFILE.set(most, most)) };
    Server::start_with(command.args(["--listen", "127.0.0.1:0"]))
}

fn connect(server: &Server, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn poll(server: &Server) -> String {
    let token = &server.host_token;
    format!(
        "GET /api/release?name=feed.dsf HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\r\n"
    )
}

/// Nothing, half a head, half a body, and a whole request with no other after it.
fn ways_to_idle(server: &Server) -> [String; 4] {
    let half_a_body = format!(
        "POST /api/publish HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\
         content-type: application/json\r\ncontent-length: 4000000\r\n\r\n{{",
        server.token
    );
    [String::new(), "GET /api/rel".to_owned(), half_a_body, poll(server)]
}

#[track_caller]
fn assert_closes(mut stream: TcpStream) {
    let outcome = stream.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(_) | Err(ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[test]
fn idle_connections_give_way_to_two_thousand_hosts_and_a_publish() {
    let directory = folder(&[]);
    let server = start_with_descriptors(&directory, 1024);
    server.publish("feed.dsf", BASE, None);
    let ways = ways_to_idle(&server);
    let mut idle: Vec<_> = ways.iter().cycle().take(1100).map(|it| connect(&server, it)).collect();

    let hosts: Vec<_> = (0..2000).map(|_| connect(&server, &poll(&server))).collect();
    server.publish("feed.dsf", "score = ctr", None);
    for mut host in &hosts {
        let mut status = [0; 12];
        host.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
    }
    idle.drain(..ways.len()).for_each(assert_closes);
}

#[test]
fn no_way_of_idling_can_fill_the_room() {
    let fill = |way: usize| {
        let directory = folder(&[]);
        let server = start_with_descriptors(&directory, 128);
        let sent = &ways_to_idle(&server)[way];
        let _idle: Vec<_> = (0..100).map(|_| connect(&server, sent)).collect();
        server.publish("feed.dsf", BASE, None);
        assert_eq!(server.released("feed.dsf"), [format!("1 {BASE}")]);
    };
    std::thread::scope(|scope| (0..4).for_each(|way| _ = scope.spawn(move || fill(way))));
}

#[test]
#[ignore = "waits for ten seconds"]
fn an_idle_connection_is_closed_even_when_there_is_room() {
    let directory = folder(&[]);
    let server = Server::start(&directory);
    ways_to_idle(&server).map(|way| connect(&server, &way)).into_iter().for_each(assert_closes);
}
