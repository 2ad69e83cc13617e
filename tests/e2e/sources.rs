//! Private packages, submodules and LFS files, from a password-protected server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Project, Ran};

const PASSWORD: &str = "correct-horse-battery";
const LARGE: &str = "the real content\n";

fn credential() -> String {
    BASE64_STANDARD.encode(format!("ci:{PASSWORD}"))
}

fn large_id() -> String {
    hex::encode(Sha256::digest(LARGE))
}

/// Serves a folder over TLS to those with the password, and returns its address and certificate.
fn serve(folder: PathBuf) -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let tls =
        rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into())
            .unwrap();
    let (tls, listener) = (Arc::new(tls), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut client =
                rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), client);
            let _ = answer(&folder, &mut client);
        }
    });
    (address, identity.cert.pem())
}

fn answer(folder: &Path, client: &mut (impl Read + Write)) -> std::io::Result<()> {
    let mut reader = BufReader::new(&mut *client);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or("/");
    let (file, kind) = match path {
        _ if path.ends_with('/') => (format!("{path}index.html"), "text/html"),
        _ if path.ends_with("/batch") => (path.to_owned(), "application/vnd.git-lfs+json"),
        _ => (path.to_owned(), "text/plain"),
    };
    let (status, body) = match fs::read(folder.join(&file[1..])) {
        _ if !head.iter().any(|line| line.ends_with(&credential())) => ("401 Unauthorized", Vec::new()),
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    write!(
        client,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )?;
    client.write_all(&body)?;
    client.flush()
}

/// git-lfs uses no proxy for `localhost` in lower case.
fn for_lfs(address: &str) -> String {
    address.replace("localhost", "LOCALHOST")
}

/// Publishes a wheel, an npm package and an LFS object, each with links to the server's own address.
fn publish(host: &Project, address: &str) {
    host.write("wheel/inhouse.py", "ANSWER = 42\n");
    host.write(
        "wheel/inhouse-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: inhouse\nVersion: 1.0\n",
    );
    host.write(
        "wheel/inhouse-1.0.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    host.write("wheel/inhouse-1.0.dist-info/RECORD", "");
    host.write(
        "simple/inhouse/index.html",
        format!("<a href=\"{address}/inhouse-1.0-py3-none-any.whl\">inhouse</a>"),
    );
    host.write("package/package.json", r#"{"name": "inhouse", "version": "1.0.0"}"#);
    let release = json!({ "name": "inhouse", "version": "1.0.0", "dist": { "tarball": format!("{address}/inhouse.tgz") } });
    host.write("npm/inhouse", json!({ "name": "inhouse", "versions": { "1.0.0": release } }).to_string());
    let download = json!({ "href": format!("{}/large", for_lfs(address)), "header": { "Authorization": format!("Basic {}", credential()) } });
    let object = json!({ "oid": large_id(), "size": LARGE.len(), "actions": { "download": download } });
    host.write("app.git/info/lfs/objects/batch", json!({ "objects": [object] }).to_string());
    host.write("large", LARGE);
    let pack =
        "tar czf inhouse.tgz package && cd wheel && python3 -m zipfile -c ../inhouse-1.0-py3-none-any.whl *";
    Ran::of(Command::new("sh").args(["-c", pack]).current_dir(host.path())).exits(0);
}

fn with_large_file(files: &[(&str, &str)]) -> Project {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n",
        large_id(),
        LARGE.len()
    );
    let project = Project::with(&[("data.bin", &pointer)]);
    project.commit("Add", &[files, &[(".gitattributes", "*.bin filter=lfs\n")]].concat());
    project
}

#[test]
fn setup_reads_private_sources_and_never_sees_the_password() {
    let host = Project::with(&[("shared.txt", "from the submodule\n")]);
    let (address, certificate) = serve(host.path());
    host.git(&["clone", "--quiet", "--bare", ".", "shared.git"]);
    host.git(&["-C", "shared.git", "update-server-info"]);
    publish(&host, &address);
    host.write("ca.pem", certificate);
    host.write("sources.yml", format!("- url: {address}\n  user: ci\n  password: {PASSWORD}\n"));

    let tests = "import os, unittest, inhouse\nclass Arrived(unittest.TestCase):\n\
        \x20   def test_wheel(self): assert inhouse.ANSWER == 42\n\
        \x20   def test_npm(self): assert os.path.exists('node_modules/inhouse/package.json')\n\
        \x20   def test_submodule(self): assert open('shared/shared.txt').read() == 'from the submodule\\n'\n\
        \x20   def test_lfs(self): assert open('data.bin').read() == 'the real content\\n'\n";
    let modules = "[submodule \"shared\"]\n\tpath = shared\n\turl = ../shared.git\n";
    let lfs = format!("[lfs]\n\turl = {}/app.git/info/lfs\n", for_lfs(&address));
    let project = with_large_file(&[
        ("test_arrived.py", tests),
        (".lfsconfig", &lfs),
        (".gitmodules", modules),
        ("package.json", "{}"),
    ]);
    project.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},shared", host.git(&["rev-parse", "HEAD"])),
    ]);
    project.git(&["commit", "--quiet", "--message", "Add a submodule"]);
    project.git(&["remote", "add", "origin", &format!("{address}/app.git")]);

    let sources = host.path().join("sources.yml");
    let setup = format!(
        "python3 -m venv .venv && .venv/bin/pip install --retries 0 --index-url {address}/simple inhouse \
        && npm install --no-audit --registry {address}/npm inhouse && {{ env; cat \"$ALMA_IN\"/* {}; true; }} > seen 2>&1",
        sources.display()
    );
    let mut command = project.command(&["init", "--format", "json", "--setup", &setup]);
    let ran =
        Ran::of(command.env("SSL_CERT_FILE", host.path().join("ca.pem")).env("ALMA_SOURCES_FILE", &sources))
            .exits(0);
    let report = ran.json();
    let passed = report["tests"].as_object().unwrap().values().filter(|test| test["status"] == "passed");
    assert_eq!(passed.count(), 4, "{report:#}\n{}", ran.stderr);

    // The finished setup is kept under the state folder, with all that it wrote.
    let holding =
        |text: &str| Ran::of(Command::new("grep").args(["-rlF", "--", text]).arg(project.root.path())).stdout;
    assert!(holding("ALMA_PROXY=").contains("/seen"));
    for secret in [PASSWORD, &credential()] {
        assert_eq!(holding(secret), "");
        assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret));
    }

    let without =
        project.command(&["init", "--dry-run", "--setup", "test -f shared/shared.txt"]).output().unwrap();
    Ran::from(without).exits(3).says("could not fetch shared").says("ALMA_SOURCES_FILE");
}

#[test]
fn large_files_that_the_clone_has_need_no_server() {
    let project = with_large_file(&[]);
    let id = large_id();
    project.write(&format!(".git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]), LARGE);
    project.alma(&["init", "--setup", "grep 'the real content' data.bin"]).exits(0);
}
