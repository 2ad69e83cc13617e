//! The first process inside the sandbox: runs one command, times it, and ends everything after it.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Rlimit, Signal};

use super::protocol::{ExecReply, ExecRequest};
use super::transfer::{self, FileStamps, ReturnedFiles};
use super::{Limit, Termination, activity, linux, opened};
use crate::config::{Limits, Service};
use crate::domain::text;

/// The argument that makes `alma` a supervisor.
pub const ARGUMENT: &str = "__supervise";

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// Far more than is ever shown, so that no secret in what is shown is cut before it is masked.
const MAX_SERVICE_LOG: u64 = 1 << 20;
const SERVICE_TIMEOUT: Duration = Duration::from_secs(60);

pub fn main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> Result<()> {
    linux::seclude();
    let mut channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut line = String::new();
    BufReader::new(&channel).read_line(&mut line)?;
    let mut request: ExecRequest = serde_json::from_str(&line)?;
    drop(line);
    if request.waits_for_start {
        channel.write_all(b"\n")?;
        channel.read_exact(&mut [0])?;
    }

    let contained = request.contained && std::process::id() == 1;
    let processes = Arc::new(ProcessTree { contained, groups: Mutex::default(), exceeded: OnceLock::new() });
    let (mut hangup, orphaned) = (channel.try_clone()?, Arc::clone(&processes));
    thread::spawn(move || {
        // alma has gone, or wants this step ended.
        let _ = hangup.read(&mut [0]);
        orphaned.kill();
        std::process::exit(1);
    });
    if let Some(socket) = request.proxy.take() {
        let address = forward_to(socket)?;
        request.env.values_mut().for_each(|value| *value = value.replace("$ALMA_PROXY", &address));
        if request.egress {
            for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
                request.env.insert(name.into(), address.clone());
            }
        }
        request.env.insert("ALMA_PROXY".into(), address);
    }
    let reply = execute(&request, &processes);
    processes.kill();
    Ok(channel.write_all(&serde_json::to_vec(&reply?)?)?)
}

fn execute(request: &ExecRequest, processes: &Arc<ProcessTree>) -> Result<ExecReply> {
    let root = &request.tree.join("repo");
    transfer::write(&request.tree.join("home"), &request.transfer.home)?;
    transfer::write(root, &request.transfer.write)?;
    let products = &request.transfer.build_products;
    let before =
        request.transfer.watch.as_ref().map(|tracked| (FileStamps::of(root, tracked, products), tracked));
    let (watched, limits) = (Arc::clone(processes), request.limits);
    thread::spawn(move || watched.watch(&limits));
    for service in &request.services {
        if let Some(log) = start(service, request, processes)? {
            return Ok(Termination::ServiceNotReady { service: service.run.clone(), log }.into());
        }
    }
    let mut reply = if request.wants_activity && processes.contained && request.services.is_empty() {
        let (reply, activity) = activity::during(|| time(request, processes));
        ExecReply { activity, ..reply? }
    } else if request.transfer.wants_opened {
        let (reply, opened) = opened::during(root, || time(request, processes));
        ExecReply { files: ReturnedFiles { opened, ..ReturnedFiles::default() }, ..reply? }
    } else {
        time(request, processes)?
    };
    if let Some(limit) = processes.exceeded.get() {
        reply.ending = limit.exceeded(&request.limits);
    }
    if let Some((listing, tracked)) = before {
        match listing.edits(root, tracked, products) {
            Ok(edits) => reply.files.edits = edits,
            Err(error) => {
                eprintln!("{error:#}");
                reply.ending = Termination::Exited(1);
            }
        }
    }
    Ok(reply)
}

fn shell(command: &str, request: &ExecRequest) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(request.tree.join("repo").join(&request.folder));
    shell.env_clear().envs(&request.env).stdin(Stdio::null()).process_group(0);
    // A real fork, too: a child that shared the supervisor's memory would inherit its peak.
    let limits = request.limits;
    // SAFETY: the closure only makes system calls.
    unsafe { shell.pre_exec(move || restrain(&limits)) };
    shell
}

fn time(request: &ExecRequest, processes: &ProcessTree) -> Result<ExecReply> {
    let mut command = shell(&request.command, request);
    let started = Instant::now();
    let child = match command.spawn() {
        Ok(child) => processes.adopt(child.id()),
        Err(error) => {
            eprintln!("cannot start the command in `{}`: {error}", request.folder);
            return Ok(Termination::Exited(127).into());
        }
    };
    let mut reply = ExecReply::from(Termination::Exited(0));
    while let Some((pid, status)) = reap(&mut reply) {
        if pid == child {
            reply.wall = started.elapsed();
            reply.ending = match status.code() {
                Some(code) => Termination::Exited(code),
                None => Termination::Signalled(status.signal().unwrap_or_default()),
            };
            processes.kill();
            // Work left to a background process is counted too, unless that could be a service's.
            if !request.services.is_empty() || !processes.contained {
                break;
            }
        }
    }
    Ok(reply)
}

/// Waits for any child, and adds what it used to the reply.
fn reap(reply: &mut ExecReply) -> Option<(i32, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and both pointers outlive the call.
    let (pid, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(-1, &raw mut status, 0, &raw mut usage), usage)
    };
    if pid < 0 {
        let interrupted = std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
        return if interrupted { reap(reply) } else { None };
    }
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    reply.cpu += duration(usage.ru_utime) + duration(usage.ru_stime);
    reply.peak_memory = reply.peak_memory.max(usage.ru_maxrss as u64 * linux::PEAK_MEMORY_UNIT);
    Some((pid, ExitStatus::from_raw(status)))
}

/// Starts a service and waits for it. Returns its log if it never gets ready.
fn start(service: &Service, request: &ExecRequest, processes: &ProcessTree) -> Result<Option<String>> {
    let mut log = tempfile::tempfile().context("cannot keep a service's log")?;
    let mut daemon =
        shell(&service.run, request).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    processes.adopt(daemon.id());
    let Some(ready) = &service.ready else { return Ok(None) };
    let deadline = Instant::now() + SERVICE_TIMEOUT;
    let mut last_try = Vec::new();
    while Instant::now() < deadline
        && processes.exceeded.get().is_none()
        && daemon.try_wait()?.is_none_or(|end| end.success())
    {
        let probe = shell(ready, request).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        processes.adopt(probe.id());
        let probed = probe.wait_with_output()?;
        if probed.status.success() {
            return Ok(None);
        }
        last_try = probed.stderr;
        thread::sleep(WATCH_EVERY);
    }
    let length = log.metadata()?.len();
    log.seek(std::io::SeekFrom::Start(length.saturating_sub(MAX_SERVICE_LOG)))?;
    log.take(MAX_SERVICE_LOG).read_to_end(&mut last_try)?;
    Ok(Some(text::output(&last_try).into_owned()))
}

/// Offers alma's proxy on the sandbox's own loopback, and returns its address.
fn forward_to(socket: PathBuf) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if let Ok(outside) = UnixStream::connect(&socket) {
                thread::spawn(move || join(&outside, &client));
            }
        }
    });
    Ok(address)
}

/// Copies both ways until both sides are done.
fn join(local: &UnixStream, remote: &TcpStream) {
    let _ = remote.set_nodelay(true);
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut &*local, &mut &*remote);
            let _ = remote.shutdown(Shutdown::Write);
        });
        let _ = io::copy(&mut &*remote, &mut &*local);
        let _ = local.shutdown(Shutdown::Write);
    });
}

/// Limits that the kernel enforces between two looks of the watchdog.
fn restrain(limits: &Limits) -> std::io::Result<()> {
    for (resource, most) in [(Resource::Core, 0), (Resource::Fsize, (limits.disk_mb + 1) << 20)] {
        let most = Some(most.min(rustix::process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}

/// Every process that the step has started.
struct ProcessTree {
    contained: bool,
    groups: Mutex<Vec<i32>>,
    exceeded: OnceLock<Limit>,
}

impl ProcessTree {
    fn adopt(&self, pid: u32) -> i32 {
        self.groups.lock().push(pid as i32);
        pid as i32
    }

    fn kill(&self) {
        if self.contained {
            // SAFETY: no memory is involved. As the first process of its namespace, this reaches only the step's own.
            unsafe { libc::kill(-1, libc::SIGKILL) };
            return;
        }
        for group in self.groups.lock().drain(..).filter_map(Pid::from_raw) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
    }

    fn watch(&self, limits: &Limits) {
        let started = Instant::now();
        loop {
            thread::sleep(WATCH_EVERY);
            let (tasks, memory) = if self.contained { linux::census() } else { (0, 0) };
            let checks = [
                (Limit::Time, started.elapsed().as_secs() >= limits.seconds),
                (Limit::Processes, tasks > limits.processes),
                (Limit::Memory, memory > limits.memory_mb << 20),
            ];
            if let Some((limit, _)) = checks.into_iter().find(|(_, exceeded)| *exceeded) {
                let _ = self.exceeded.set(limit);
                self.kill();
            }
        }
    }
}
