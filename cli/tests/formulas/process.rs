//! `score` as a process: its memory, its pipes and its terminal.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::os::fd::FromRawFd;
use std::process::Stdio;
use std::ptr::{null, null_mut};

use crate::Folder;

/// The peak in KiB, once all but the last rows have been read from a pipe. Each has `notes` cells
/// that only pass through.
fn peak_memory(formulas: &str, [rows, notes]: [usize; 2], command: &str) -> usize {
    let folder = Folder::new(formulas, "").with("o.dsf", "s = x");
    let mut command = folder.command(&format!("{command} --items -"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = BufWriter::new(child.stdin.take().unwrap());
    writeln!(pipe, "id,x{}", ",note".repeat(notes)).unwrap();
    let notes = ",some words".repeat(notes);
    (0..rows).for_each(|id| writeln!(pipe, "{id},0.25{notes}").unwrap());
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
        let command = format!("score f.dsf --jit=eager {options}");
        let [small, large] =
            [40_000, 400_000].map(|rows| peak_memory("s = x * log(id + 1)", [rows, 3], &command));
        assert!(large < small + 2048, "{options}: {small} KiB, then {large} KiB");
    }
}

#[test]
fn columns_that_are_not_used_take_little_memory() {
    for (formulas, command) in
        [("s = x", "score f.dsf"), ("s = rank(x)", "score f.dsf"), ("s = -x", "diff f.dsf o.dsf")]
    {
        let [narrow, wide] = [1, 1000].map(|notes| peak_memory(formulas, [4500, notes], command));
        assert!(wide < narrow + (16 << 10), "{command}: {narrow} KiB, then {wide} KiB");
    }
}

#[test]
fn rows_that_wait_in_a_file_come_back_whole() {
    let row = |id: usize| format!("{id},{}", id.to_string().repeat(500));
    let items: String = (1..=5000).map(|id| row(id) + "\n").collect();
    let scored: String = (1..=5000).map(|id| format!("{},{id}\n", row(id))).collect();
    let ran = Folder::new("s = rank(-id)", format!("id,note\n{items}")).run("score f.dsf");
    assert!(ran.clean() == format!("id,note,s\n{scored}"));
}

#[test]
fn a_time_limit_ends_the_wait_for_a_pipe() {
    let (folder, (reader, _writer)) = (Folder::new("s = x", ""), std::io::pipe().unwrap());
    let output = folder.command("score f.dsf --timeout 20ms").stdin(reader).output().unwrap();
    assert_eq!(output.status.code(), Some(70));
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
