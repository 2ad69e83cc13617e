//! What a repository's commands can and cannot do. Each probe is a command that prints and then fails,
//! since alma shows the last lines of a step that failed.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::support::{Project, Ran, eventually, python};

fn probe(project: &Project, step: &str, script: &str) -> Command {
    project.command(&["verify", "HEAD", "HEAD", step, &format!("{script}\nexit 9")])
}

/// What the probe printed.
fn printed(command: &mut Command) -> String {
    let ran = Ran::of(command).exits(3);
    ran.stderr.lines().filter_map(|line| line.strip_prefix("  | ")).collect::<Vec<_>>().join("\n")
}

fn processes_with(marker: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    lines.filter(|line| line.starts_with(format!("sleep\0{marker}").as_bytes())).count()
}

fn marker(number: u32) -> String {
    format!("120.{}{number}", std::process::id())
}

#[test]
fn a_secret_in_the_environment_or_the_home_folder_is_out_of_reach() {
    let project = python::tiny();
    let home = project.root.path().join("home");
    let planted = [".netrc", ".cargo/credentials.toml", ".local/bin/deploy", ".nvm/v1/etc/npmrc"];
    for name in planted.iter().chain(&[".cargo/bin/tool", ".nvm/v1/bin/node"]) {
        let file = home.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(
            &file,
            if planted.contains(name) { "planted-secret\n" } else { "#!/bin/sh\necho toolchain\n" },
        )
        .unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::write(
        home.join(".npmrc"),
        "registry=http://me:planted-secret@registry.test/\n_authToken=planted-secret\n",
    )
    .unwrap();
    project.git(&["config", "http.extraheader", "planted-secret"]);
    let folders =
        [".cargo/bin", ".local/bin", ".nvm/v1/bin"].map(|folder| home.join(folder).display().to_string());
    let path = format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap());
    let script = format!(
        "tool; node; grep -c registry.test ~/.npmrc; {{ env; cat /proc/self/environ; grep -rh planted {} ~ .git; }} 2>/dev/null | grep -ac 'planted-[s]ecret'",
        home.display()
    );
    let run = |flags: &[&str]| {
        printed(
            probe(&project, "--setup", &script)
                .args(flags)
                .env("HOME", &home)
                .env("PATH", &path)
                .env("API_TOKEN", "planted-secret"),
        )
    };
    assert_eq!(run(&[]), "toolchain\ntoolchain\n1\n0");
    // The same probe does find them when nothing stands in its way.
    assert_eq!(run(&["--no-sandbox"]), "toolchain\ntoolchain\n1\n6");
}

#[test]
fn a_write_outside_the_checkout_reaches_nothing() {
    let project = python::tiny();
    let (outside, tools) = (project.root.path().join("outside"), project.root.path().join("tools"));
    fs::create_dir(&tools).unwrap();
    symlink(&outside, project.path().join("link")).unwrap();
    project.commit("Link out", &[]);
    let targets =
        [outside.clone(), tools.join("new"), project.path().join("new"), project.home().join("new")];
    let script = format!(
        "for file in link {}; do echo x > $file; done 2>/dev/null; echo x > own && echo wrote",
        targets.clone().map(|file| file.display().to_string()).join(" ")
    );
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    assert_eq!(printed(probe(&project, "--setup", &script).env("PATH", path)), "wrote");
    assert!(targets.iter().all(|file| !file.exists()) && !project.path().join("own").exists());
}

#[test]
fn only_setup_reaches_a_listener_and_only_through_the_proxy() {
    let project = python::tiny();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let direct = format!(
        "python3 -c \"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})))\"; env | grep -ci _proxy"
    );
    let refused = libc::ECONNREFUSED;
    assert_eq!(printed(&mut probe(&project, "--build", &direct)), format!("{refused}\n0"));
    assert!(printed(&mut probe(&project, "--setup", &direct)).starts_with(&format!("{refused}\n")));
    assert!(listener.accept().is_err());

    let proxied = format!(
        "python3 -c \"import urllib.request as u; u.urlopen('http://127.0.0.1:{port}/', timeout=0.5)\" 2>/dev/null"
    );
    printed(&mut probe(&project, "--setup", &proxied));
    assert!(listener.accept().is_ok());
}

#[test]
fn no_process_outlives_its_step() {
    let (project, marker) = (python::tiny(), marker(1));
    let script = format!(
        "setsid nohup sleep {marker} >/dev/null 2>&1 & until grep -qa ^sleep /proc/$!/cmdline; do :; done; echo started"
    );
    assert_eq!(printed(&mut probe(&project, "--setup", &script)), "started");
    assert_eq!(processes_with(&marker), 0);
}

#[test]
fn a_signal_leaves_no_process_and_no_checkout() {
    for (number, signal) in [(2, libc::SIGINT), (3, libc::SIGKILL)] {
        let (project, marker) = (python::tiny(), marker(number));
        let mut command =
            project.command(&["run", "--test", &format!("setsid sleep {marker} & sleep {marker}")]);
        let mut alma = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the test command starts", || processes_with(&marker) == 2);
        unsafe { libc::kill(alma.id() as i32, signal) };
        let code = alma.wait().unwrap().code();
        if signal == libc::SIGINT {
            assert_eq!((code, processes_with(&marker)), (Some(130), 0));
        } else {
            eventually("the sandbox follows alma", || processes_with(&marker) == 0);
            assert_eq!(project.json(0, &["status"])["runs"][0]["status"], "interrupted");
            project.alma(&["verify", "HEAD", "HEAD"]).exits(0);
        }
        assert_eq!(fs::read_dir(project.home().join("scratch")).unwrap().count(), 0);
    }
}

#[test]
fn each_limit_ends_the_step_and_names_its_key() {
    let cases = [
        ("seconds: 1", "sleep 30"),
        ("memory_mb: 40", "python3 -c 'import time; held = b\"x\" * 80_000_000; time.sleep(30)'"),
        ("processes: 10", "for n in $(seq 20); do sleep 30 & done; wait"),
        ("disk_mb: 2", "for n in 1 2 3 4; do head -c 1000000 /dev/zero > /tmp/$n; done; sleep 30"),
        ("output_mb: 1", "head -c 3000000 /dev/zero | tr '\\0' '\\n'"),
    ];
    for (limit, script) in cases {
        let project = python::tiny();
        project.commit("Limit", &[(".github/alma.yml", &format!("limits: {{ {limit} }}\n"))]);
        let key = limit.split(':').next().unwrap();
        Ran::of(&mut probe(&project, "--setup", script))
            .exits(3)
            .says("ran past the limit")
            .says(&format!("`limits.{key}`"));
    }
}

#[test]
fn the_checkout_holds_all_that_git_tracks() {
    let library = Project::with(&[("inner.txt", "from the submodule\n")]);
    let project = python::tiny();
    project.write("tool.sh", "#!/bin/sh\necho executable\n");
    fs::set_permissions(project.path().join("tool.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("build/kept.txt", project.path().join("link")).unwrap();
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "--quiet",
        library.path().to_str().unwrap(),
        "library",
    ]);
    project.commit(
        "Add the odd ones",
        &[(".gitignore", "build/\n"), ("build/kept.txt", "ignored but tracked\n")],
    );
    project.git(&["tag", "v1.2"]);
    project.write("untracked.txt", "x");
    let script = "./tool.sh; cat link library/inner.txt; git describe --tags; git log --format=%s; git status --short -uno; ls untracked.txt 2>/dev/null";
    for snapshots in ["overlays", "copies"] {
        let seen = printed(probe(&project, "--build", script).env("ALMA_SNAPSHOTS", snapshots));
        assert_eq!(seen, "executable\nignored but tracked\nfrom the submodule\nv1.2\nAdd the odd ones");
    }
}

#[test]
fn an_edit_of_the_same_size_in_the_same_second_is_seen() {
    for flags in [&[][..], &["--no-sandbox"]] {
        let project = python::tiny();
        project.commit("Break it", &[("sums.py", &project.read("sums.py").replace('+', "-"))]);
        let arguments =
            [&["verify", "HEAD~", "HEAD", "--setup", "python3 -m compileall -q ."], flags].concat();
        Ran::of(&mut project.command(&arguments)).exits(1).says("test_add");
    }
}

#[test]
fn every_sample_starts_from_the_same_snapshot() {
    let benchmark = "python3 -c 'import sums'; echo x >> runs; echo x >> ~/runs; echo x >> $TMPDIR/runs; cat runs ~/runs $TMPDIR/runs | wc -l";
    for snapshots in ["overlays", "copies"] {
        let project = python::tiny();
        project.commit("Remark", &[("sums.py", &format!("# Sums.\n{}", project.read("sums.py")))]);
        let mut command = project.command(&[
            "verify", "HEAD~", "HEAD", "--metric", "output", "--format", "json", "--bench", benchmark,
        ]);
        let proof = Ran::of(command.env("ALMA_SNAPSHOTS", snapshots)).exits(0).json();
        // Two lines from the warm-up, and three of the sample's own.
        assert_eq!(
            (proof["metrics"][0]["before"].as_f64(), proof["metrics"][0]["after"].as_f64()),
            (Some(5.0), Some(5.0)),
            "{proof}"
        );
    }
}

#[test]
fn without_a_working_bubblewrap_nothing_runs() {
    let project = python::tiny();
    let (tools, witness) = (project.root.path().join("tools"), project.root.path().join("ran"));
    fs::create_dir(&tools).unwrap();
    let run = || {
        Ran::of(
            project
                .command(&["run", "--setup", &format!("echo > {}", witness.display())])
                .env("PATH", &tools),
        )
        .exits(3)
    };
    run().says("apt install bubblewrap").says("--no-sandbox");
    symlink("/bin/false", tools.join("bwrap")).unwrap();
    run().says("the sandbox cannot start").says("user namespaces");
    assert!(!witness.exists());
}

/// Answers a request with its own text. After `CONNECT`, it answers the request in the tunnel with both.
fn mirror(listener: &TcpListener) {
    let (mut client, mut heard) = (listener.accept().unwrap().0, String::new());
    let mut reader = BufReader::new(client.try_clone().unwrap());
    loop {
        assert!(reader.read_line(&mut heard).unwrap() > 0, "{heard}");
        if heard.starts_with("CONNECT") && heard.find("\r\n\r\n") == Some(heard.len() - 4) {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        } else if heard.ends_with("\r\n0\r\n\r\n") {
            return write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{heard}", heard.len())
                .unwrap();
        }
    }
}

#[test]
fn the_proxy_passes_chunks_and_tunnels_also_through_the_hosts_own_proxy() {
    let project = python::tiny();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = listener.local_addr().unwrap().to_string();
    // Only the mirror, as the host's proxy, is ever told of this address.
    let beyond = server.replace("127.0.0.1", "127.0.0.2");
    let mirroring = std::thread::spawn(move || (0..4).for_each(|_| mirror(&listener)));
    let script = format!(
        r#"python3 - <<'END'
import http.client, os
for host in ['{server}', '{beyond}']:
    for path in ['http://' + host + '/plain', '/tunnelled']:
        proxy = http.client.HTTPConnection(os.environ['http_proxy'].split('/')[2])
        if path == '/tunnelled':
            proxy.set_tunnel(host)
        proxy.request('POST', path, iter([b'one', b'two']))
        heard = proxy.getresponse().read().decode()
        print(*heard.split()[:2], 'one' in heard and 'two' in heard, 'Basic bWU6cHc=' in heard)
END"#
    );
    let mut command = probe(&project, "--setup", &script);
    let outer = format!("http://me:pw@{server}");
    command.env("http_proxy", &outer).env("https_proxy", &outer).env("no_proxy", "none");
    let expected = format!(
        "POST /plain True False\nPOST /tunnelled True False\nPOST http://{beyond}/plain True True\nCONNECT {beyond} True True"
    );
    assert_eq!(printed(&mut command), expected);
    mirroring.join().unwrap();
}
