//! Every system call that only Linux has. Elsewhere these do nothing, and only `--no-sandbox` runs.

use std::fs;
use std::path::PathBuf;

pub use platform::{OpenWatcher, PEAK_MEMORY_UNIT, current_core, keep_to_core, mount_overlay, seclude};

/// The folders in `/proc` of every process in this namespace but the first.
pub fn other_processes() -> impl Iterator<Item = PathBuf> {
    let is_other = |name: &str| name.parse::<u32>().is_ok_and(|pid| pid > 1);
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter(move |entry| is_other(&entry.file_name().to_string_lossy())).map(|entry| entry.path())
}

/// The threads and the bytes of memory of those processes.
pub fn census() -> (u64, u64) {
    let (mut tasks, mut kilobytes) = (0, 0);
    for process in other_processes() {
        let status = fs::read(process.join("status")).unwrap_or_default();
        for line in String::from_utf8_lossy(&status).lines() {
            let Some((key, value)) = line.split_once(':') else { continue };
            let number = || value.trim().trim_end_matches(" kB").parse::<u64>().unwrap_or_default();
            match key {
                "Threads" => tasks += number(),
                "RssAnon" | "RssShmem" | "VmSwap" => kilobytes += number(),
                _ => {}
            }
        }
    }
    (tasks, kilobytes << 10)
}

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::HashMap;
    use std::ffi::{CStr, CString, OsStr};
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::process::CommandExt;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::fs::{Mode, OFlags};
    use rustix::mount::MountFlags;
    use rustix::process::DumpableBehavior;
    use rustix::thread::{CpuSet, UnshareFlags};

    pub const PEAK_MEMORY_UNIT: u64 = 1024;

    pub fn current_core() -> usize {
        rustix::thread::sched_getcpu()
    }

    /// Holds for this thread, and for the processes that it starts.
    pub fn keep_to_core(core: usize) -> io::Result<()> {
        let mut cores = CpuSet::new();
        cores.set(core);
        Ok(rustix::thread::sched_setaffinity(None, &cores)?)
    }

    /// Hears of each file that is opened in some folders.
    pub struct OpenWatcher {
        events: OwnedFd,
        folders: HashMap<i32, PathBuf>,
    }

    impl OpenWatcher {
        pub fn on(folders: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            let watch = |folder| Ok((inotify::add_watch(&events, &folder, WatchFlags::OPEN)?, folder));
            Ok(Self { folders: folders.map(watch).collect::<io::Result<_>>()?, events })
        }

        /// Those since it was last asked. Fails if the kernel dropped any.
        pub fn take(&self) -> io::Result<Vec<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let (mut reader, mut files) = (inotify::Reader::new(&self.events, &mut buffer), Vec::new());
            loop {
                let event = match reader.next() {
                    Err(rustix::io::Errno::AGAIN) => return Ok(files),
                    event => event?,
                };
                // An overflow comes with no folder.
                let folder = self.folders.get(&event.wd()).ok_or(io::ErrorKind::OutOfMemory)?;
                let name = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR));
                files.extend(name.map(|name| folder.join(OsStr::from_bytes(name.to_bytes()))));
            }
        }
    }

    /// Keeps the supervisor's memory and socket from the command, and drops what alma's caller passed down.
    pub fn seclude() {
        let _ = rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        const JOIN_SESSION_KEYRING: libc::c_long = 1;
        // SAFETY: no memory is passed, and nothing in this process owns a descriptor above 2 yet.
        unsafe {
            libc::syscall(libc::SYS_keyctl, JOIN_SESSION_KEYRING, 0 as libc::c_long);
            if libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) != 0 {
                for descriptor in 3..1024 {
                    libc::close(descriptor);
                }
            }
        }
    }

    /// Has the command start in a user namespace where `merged` shows `top` over `below` (lowest first).
    /// Mounted here because bubblewrap before 0.11 has no overlays.
    pub fn mount_overlay(
        command: &mut Command,
        below: &[&Path],
        top: &Path,
        work: &Path,
        merged: &Path,
    ) -> io::Result<()> {
        let escaped = |path: &Path| -> Vec<u8> {
            let bytes = path.as_os_str().as_bytes().iter();
            bytes
                .flat_map(|byte| b",:\\".contains(byte).then_some(b'\\').into_iter().chain([*byte]))
                .collect()
        };
        let lower = below.iter().rev().map(|path| escaped(path)).collect::<Vec<_>>().join(&b':');
        // Without `volatile`, each unmount would flush the whole disk.
        let options = [
            &b"userxattr,volatile,lowerdir="[..],
            &lower,
            b",upperdir=",
            &escaped(top),
            b",workdir=",
            &escaped(work),
        ];
        let options = CString::new(options.concat())?;
        let merged = CString::new(merged.as_os_str().as_bytes())?;
        let users = format!("{0} {0} 1", rustix::process::geteuid().as_raw());
        let groups = format!("{0} {0} 1", rustix::process::getegid().as_raw());
        let enter = move || -> io::Result<()> {
            // SAFETY: the child of a fork has one thread, and its descriptor table is not unshared.
            unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)? };
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &users)?;
            write(c"/proc/self/gid_map", &groups)?;
            Ok(rustix::mount::mount(
                c"overlay",
                merged.as_c_str(),
                c"overlay",
                MountFlags::empty(),
                options.as_c_str(),
            )?)
        };
        // SAFETY: the closure only makes system calls, on strings that were built before the fork.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }

    fn write(file: &CStr, text: &str) -> io::Result<()> {
        rustix::io::write(
            rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
            text.as_bytes(),
        )?;
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    pub const PEAK_MEMORY_UNIT: u64 = 1;

    pub fn current_core() -> usize {
        0
    }

    pub fn keep_to_core(_: usize) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub struct OpenWatcher;

    impl OpenWatcher {
        pub fn on(_: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn take(&self) -> io::Result<Vec<PathBuf>> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    pub fn seclude() {}

    pub fn mount_overlay(_: &mut Command, _: &[&Path], _: &Path, _: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
