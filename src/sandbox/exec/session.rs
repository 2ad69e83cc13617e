//! Watches one supervisor process: sends its request, reads its output, and enforces the limits seen from outside.

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_utils::sync::WaitGroup;

use super::Limit;
use super::protocol::{ExecReply, ExecRequest};
use crate::domain::Cancel;
use crate::sandbox::scratch::size_of;

/// How long a supervisor may take to end before it is killed.
const GRACE: Duration = Duration::from_secs(10);
const FIRST_DISK_CHECK: Duration = Duration::from_millis(500);

thread_local! {
    /// The steps that this thread's next one starts with. A head start would not be slowed as the others are.
    pub static START_WITH: Cell<Option<WaitGroup>> = const { Cell::new(None) };
}

pub struct SupervisorOutput {
    pub reply: Option<ExecReply>,
    pub exceeded: Option<Limit>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

struct Stream {
    source: Option<std::fs::File>,
    bytes: Vec<u8>,
}

/// Returns once every process of the step has ended. `written` are the folders that the disk limit counts.
pub fn watch(
    mut command: Command,
    request: &ExecRequest,
    written: &[PathBuf],
    cancel: &Cancel,
) -> Result<SupervisorOutput> {
    let (mut channel, theirs) = UnixStream::pair()?;
    // A process group of its own, so that Ctrl-C reaches alma alone, which then ends the step in order.
    command
        .env_clear()
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    let mut line = serde_json::to_vec(request)?;
    line.push(b'\n');
    let answers = OwnedFd::from(channel.try_clone()?);
    let mut child = command.spawn().context("cannot start the sandbox")?;
    drop(command);
    // If this fails the sandbox did not start, and its stderr says why.
    let _ = channel.write_all(&line);
    if let Some(others) = START_WITH.take() {
        channel.set_read_timeout(Some(GRACE))?;
        let _ = channel.read(&mut [0]);
        others.wait();
    }
    if request.waits_for_start {
        let _ = channel.write_all(b"\n");
    }
    let mut streams =
        [Some(answers), child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
            .map(|source| Stream { source: source.map(Into::into), bytes: Vec::new() });

    let (limits, started) = (&request.limits, Instant::now());
    let most_output = (limits.output_mb << 20) as usize;
    let printed_too_much =
        |streams: &[Stream; 3]| streams[1].bytes.len() + streams[2].bytes.len() > most_output;
    let (mut exceeded, mut told_to_end) = (None, None);
    let mut next_disk_check = started + FIRST_DISK_CHECK;
    while streams[0].source.is_some() {
        read_some(&mut streams, Duration::from_millis(50), most_output);
        let now = Instant::now();
        if printed_too_much(&streams) {
            exceeded = exceeded.or(Some(Limit::Output));
        } else if now > started + Duration::from_secs(limits.seconds) + 6 * GRACE {
            exceeded = exceeded.or(Some(Limit::Time));
        } else if now > next_disk_check {
            let too_large = written.iter().map(|folder| size_of(folder)).sum::<u64>() > limits.disk_mb << 20;
            exceeded = exceeded.or(too_large.then_some(Limit::Disk));
            // Counting takes at most a hundredth of the time, however large the tree.
            next_disk_check = now + FIRST_DISK_CHECK.max(now.elapsed() * 100).min(GRACE * 3);
        }
        if exceeded.is_some() || cancel.is_requested() {
            let _ = channel.shutdown(Shutdown::Write);
            if told_to_end.get_or_insert(now).elapsed() > GRACE {
                let _ = child.kill();
                break;
            }
        }
    }
    child.wait()?;
    while !printed_too_much(&streams) && read_some(&mut streams, Duration::ZERO, most_output) {}
    cancel.check()?;
    let exceeded = exceeded.or(printed_too_much(&streams).then_some(Limit::Output));
    let [answer, stdout, stderr] = streams.map(|stream| stream.bytes);
    Ok(SupervisorOutput { reply: serde_json::from_slice(&answer).ok(), exceeded, stdout, stderr })
}

/// Reads from whichever streams are ready, and says whether any was.
fn read_some(streams: &mut [Stream; 3], patience: Duration, most_output: usize) -> bool {
    let sources = streams.iter().flat_map(|stream| &stream.source);
    let mut waiting: Vec<libc::pollfd> = sources
        .map(|source| libc::pollfd { fd: source.as_raw_fd(), events: libc::POLLIN, revents: 0 })
        .collect();
    // SAFETY: the pointer and the length describe `waiting`.
    unsafe {
        libc::poll(waiting.as_mut_ptr(), waiting.len() as libc::nfds_t, patience.as_millis() as libc::c_int)
    };
    let ready: Vec<bool> = waiting.iter().map(|source| source.revents != 0).collect();
    let mut chunk = [0; 64 * 1024];
    let open = streams.iter_mut().enumerate().filter(|(_, stream)| stream.source.is_some());
    for ((index, stream), _) in open.zip(&ready).filter(|(_, ready)| **ready) {
        match stream.source.as_mut().map(|source| source.read(&mut chunk)) {
            Some(Ok(length @ 1..)) if index == 0 || stream.bytes.len() <= most_output => {
                stream.bytes.extend(&chunk[..length])
            }
            Some(Ok(1..)) => {}
            _ => stream.source = None,
        }
    }
    ready.contains(&true)
}
