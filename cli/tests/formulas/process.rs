//! `score` as a process: its memory, its pipes and its terminal.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::fd::FromRawFd;
use std::process::Stdio;
use std::ptr::{null, null_mut};

use crate::Folder;

/// The peak in KiB, once all but the last rows have been read from a pipe.
fn peak_memory(rows: usize, options: &str) -> usize {
    let folder = Folder::new("s = x * log(id + 1)", "");
    let mut command = folder.command(&format!("score f.dsf --jit=eager {options}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = BufWriter::new(child.stdin.take().unwrap());
    writeln!(pipe, "id,x,note").unwrap();
    (0..rows).for_each(|id| writeln!(pipe, "{id},0.25,some words that pass through").unwrap());
    // Unlike `wait4`'s figure, this has nothing of the test's own memory in it.
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    drop(pipe);
    assert!(child.wait().unwrap().success());
    let peak = status.split_once("VmHWM:").unwrap().1;
    peak.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn memory_does_not_grow_with_the_file() {
    for options in ["", "--top 10"] {
        let (small, large) = (peak_memory(40_000, options), peak_memory(400_000, options));
        assert!(large < small + 2048, "{options}: {small} KiB, then {large} KiB");
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    let folder = Folder::new("s = x", format!("x\n{}", "1\n".repeat(100_000)));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("score f.dsf").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));

    let full = File::options().write(true).open("/dev/full").unwrap();
    let output = folder.command("score f.dsf --top 1").stdout(full).output().unwrap();
    assert!(output.status.code() == Some(70) && output.stderr.starts_with(b"error: cannot write"));
}

#[test]
fn progress_shows_only_on_a_terminal() {
    let row = format!("1,{}\n", "a".repeat(997));
    let folder = Folder::new("s = x", format!("x,note\n{}", row.repeat(2000)));
    assert_eq!(folder.run("score f.dsf --items items").scores().len(), 2000);

    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the first two pointers are to locals, the others may be null, and nothing else owns
    // the new descriptors.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let mut command = folder.command("score f.dsf --items items");
    assert!(command.stderr(terminal).stdout(Stdio::null()).status().unwrap().success());
    drop(command);
    let mut shown = [0; 15];
    screen.read_exact(&mut shown).unwrap();
    assert!(shown.starts_with(b"\r1 MB read, 5"), "{shown:?}");
}
