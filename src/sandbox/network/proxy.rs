//! The only way out of the sandbox: an HTTP proxy on a Unix socket, open for one step.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;
use url::Url;

use super::Route;
use super::authority::Authority;
use super::sources::Sources;
use crate::sandbox::policy::Egress;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 64 * 1024;
const TIMEOUT: Duration = Duration::from_secs(30);
const IDLE: Duration = Duration::from_secs(300);

pub struct Proxy {
    /// In the system's temporary folder, because a socket's path must be short.
    folder: TempDir,
    state: Arc<State>,
}

struct State {
    /// With none, only the routes can be reached.
    egress: Option<Egress>,
    routes: Vec<Route>,
    sources: Sources,
    authority: Authority,
    blocked: Mutex<BTreeSet<String>>,
    closed: AtomicBool,
}

impl Proxy {
    pub fn open(egress: Option<Egress>, routes: Vec<Route>, sources: Sources) -> Result<Self> {
        let state = Arc::new(State {
            egress,
            routes,
            sources,
            authority: Authority::new()?,
            blocked: Mutex::default(),
            closed: AtomicBool::new(false),
        });
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let proxy = Self {
            folder: tempfile::Builder::new().prefix("alma-").permissions(private).tempdir()?,
            state: Arc::clone(&state),
        };
        let listener = UnixListener::bind(proxy.socket())
            .context("cannot open the proxy's socket; is TMPDIR very long?")?;
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.closed.load(Ordering::SeqCst)) {
                if Arc::strong_count(&state) > MAX_CONNECTIONS {
                    continue;
                }
                let state = Arc::clone(&state);
                thread::spawn(move || {
                    if let Err(error) = state.serve(&client) {
                        refuse(&error, &client);
                    }
                });
            }
        });
        Ok(proxy)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("proxy")
    }

    /// What a step must trust to reach the private sources.
    pub fn certificate(&self) -> String {
        self.state.authority.certificate()
    }

    pub fn blocked(&self) -> Vec<String> {
        self.state.blocked.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.closed.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = UnixStream::connect(self.socket());
    }
}

#[derive(Debug)]
pub struct Blocked(pub String);

impl std::fmt::Display for Blocked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is not allowed", self.0)
    }
}

impl State {
    fn serve(&self, mut client: &UnixStream) -> Result<()> {
        client.set_read_timeout(Some(IDLE))?;
        let head = read_head(client)?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head)?;
        let (method, target) = request.method.zip(request.path).context("not an HTTP request")?;
        if let Some((route, rest)) =
            self.routes.iter().find_map(|route| Some((route, route.rest_of(target)?)))
        {
            let url = route
                .address_of(rest)
                .ok_or_else(|| Blocked(target.to_owned()))
                .map_err(anyhow::Error::msg)?;
            return route.relay(url, &request, &mut client);
        }
        let Some(egress) = &self.egress else { bail!(Blocked(target.to_owned())) };
        let tunnel = method == "CONNECT";
        let url = Url::parse(&if tunnel { format!("https://{target}") } else { target.to_owned() })?;
        let (host, port) =
            url.host_str().zip(url.port_or_known_default()).context("the request names no host")?;

        if self.sources.share_origin_with(&url) {
            if !tunnel {
                return self.serve_source(egress, &url, &request, &mut client);
            }
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            return self.open_tunnel(egress, &url, client);
        }

        // The addresses that were checked are the ones dialled, so a name cannot change in between.
        let resolved = (host.trim_matches(['[', ']']), port).to_socket_addrs().map(Vec::from_iter);
        self.admit(egress, host, port, resolved.as_deref().unwrap_or_default())?;
        let upstream = upstream(&url);
        let mut server = match &upstream {
            Some(upstream) => dial(&upstream.socket_addrs(|| None)?)?,
            None => dial(&resolved.with_context(|| format!("cannot resolve {host}"))?)?,
        };
        if tunnel && upstream.is_none() {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        } else {
            let target = if upstream.is_some() { target } else { &url[url::Position::BeforePath..] };
            let mut sent = format!("{method} {target} HTTP/1.1\r\n").into_bytes();
            let is_ours = |name: &str| {
                name.eq_ignore_ascii_case("connection") || name.to_ascii_lowercase().starts_with("proxy-")
            };
            for header in request.headers.iter().filter(|header| !is_ours(header.name)) {
                sent.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            sent.extend(upstream.as_ref().and_then(authorization).unwrap_or_default().bytes());
            // One request a connection, or the next could ride it to a host that was never checked.
            sent.extend(if tunnel { "\r\n" } else { "Connection: close\r\n\r\n" }.bytes());
            server.write_all(&sent)?;
        }
        server.set_read_timeout(Some(IDLE))?;
        join(client, &server);
        Ok(())
    }

    fn admit(&self, egress: &Egress, host: &str, port: u16, addresses: &[SocketAddr]) -> Result<()> {
        if !allows(egress, host, port, addresses) {
            let name = format!("{host}:{port}");
            self.blocked.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone());
            bail!(Blocked(name));
        }
        Ok(())
    }

    /// Answers as the source's host, to read the one request inside.
    fn open_tunnel(&self, egress: &Egress, origin: &Url, client: &UnixStream) -> Result<()> {
        let mut secure = self.authority.answer_as(origin.host_str().unwrap_or_default(), client)?;
        let head = read_head(&mut secure)?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head)?;
        let path = request.path.filter(|path| path.starts_with('/')).context("not an HTTP request")?;
        let url = Url::parse(&format!("{}{path}", origin.origin().ascii_serialization()))?;
        if let Err(error) = self.serve_source(egress, &url, &request, &mut secure) {
            refuse(&error, &mut secure);
        }
        secure.conn.send_close_notify();
        Ok(secure.flush()?)
    }

    /// Any other request to a source's host is treated like one to any host, and gets no credential.
    fn serve_source(
        &self,
        egress: &Egress,
        url: &Url,
        request: &httparse::Request<'_, '_>,
        client: &mut (impl Read + Write),
    ) -> Result<()> {
        if let Some(route) = self.sources.find(request.method.unwrap_or_default(), url) {
            return route.relay(url.clone(), request, client);
        }
        let (host, port) =
            url.host_str().zip(url.port_or_known_default()).context("the request names no host")?;
        self.admit(egress, host, port, &url.socket_addrs(|| None).unwrap_or_default())?;
        super::sources::route(url.clone(), None).relay(url.clone(), request, client)
    }
}

fn refuse(error: &anyhow::Error, mut client: impl Write) {
    let body = format!("alma's proxy: {error:#}\n");
    let status = if error.is::<Blocked>() { "403 Forbidden" } else { "502 Bad Gateway" };
    let _ = write!(
        client,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
}

/// Reads byte by byte, so that nothing of the body is taken.
fn read_head(mut client: impl Read) -> Result<Vec<u8>> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < MAX_HEAD_BYTES, "the request's headers are too long");
        client.read_exact(&mut byte)?;
        head.push(byte[0]);
    }
    Ok(head)
}

fn dial(addresses: &[SocketAddr]) -> Result<TcpStream> {
    let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
    for address in addresses {
        match TcpStream::connect_timeout(address, TIMEOUT) {
            Ok(server) => return Ok(server),
            Err(error) => failure = error,
        }
    }
    Err(failure).context("cannot connect")
}

/// Copies both ways until both sides are done.
pub fn join(local: &UnixStream, remote: &TcpStream) {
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

/// The host's own proxy for an address, if it has one.
fn upstream(url: &Url) -> Option<Url> {
    let variable = |name: &str| {
        std::env::var(name).or_else(|_| std::env::var(name.to_uppercase())).ok().filter(|v| !v.is_empty())
    };
    let host = url.host_str()?;
    let exempt = variable("no_proxy").unwrap_or_default();
    let mut domains = exempt
        .split(',')
        .chain(["localhost", "127.0.0.1"])
        .map(|domain| domain.trim().trim_start_matches(['*', '.']));
    if exempt.trim() == "*" || domains.any(|domain| host == domain || host.ends_with(&format!(".{domain}"))) {
        return None;
    }
    let address = variable(&format!("{}_proxy", url.scheme()))?;
    Url::parse(&address).ok().filter(Url::has_host).or_else(|| Url::parse(&format!("http://{address}")).ok())
}

fn authorization(upstream: &Url) -> Option<String> {
    let escaped = format!("{}:{}", upstream.username(), upstream.password()?)
        .replace('+', "%2B")
        .replace('&', "%26")
        .replace('=', "%3D");
    let (credentials, _) = url::form_urlencoded::parse(escaped.as_bytes()).next()?;
    Some(format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(credentials.as_bytes())))
}

fn allows(egress: &Egress, host: &str, port: u16, addresses: &[SocketAddr]) -> bool {
    let Egress::Public { only, granted } = egress else { return true };
    let names = |pattern: &String| {
        let pattern = pattern.trim().to_lowercase();
        let name = pattern.strip_suffix(&format!(":{port}")).unwrap_or(&pattern);
        name == host
            || name.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && host.ends_with(domain))
    };
    let public = !addresses.is_empty() && addresses.iter().all(|address| is_public(address.ip()));
    granted.iter().any(names) || (public && (only.is_empty() || only.iter().any(names)))
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => !matches!(
            v4.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18..=19, ..]
        ),
        // Global unicast, less the tunnels that can carry a private IPv4 address.
        IpAddr::V6(v6) => {
            matches!(v6.segments(), [0x2000..=0x3fff, ..])
                && !matches!(v6.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decide(only: &[&str], granted: &[&str], host: &str, addresses: &[&str]) -> bool {
        let list = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let addresses: Vec<_> =
            addresses.iter().map(|address| SocketAddr::new(address.parse().unwrap(), 443)).collect();
        allows(&Egress::Public { only: list(only), granted: list(granted) }, host, 443, &addresses)
    }

    #[test]
    fn the_app_allows_public_addresses_only() {
        assert!(decide(&[], &[], "a.test", &["192.0.2.1", "2001:db8::1"]));
        for private in [
            "127.0.0.1",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "0.0.0.0",
            "::1",
            "fd00::1",
            "fe80::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
        ] {
            assert!(!decide(&[], &[], "a.test", &["192.0.2.1", private]), "{private}");
        }
    }

    #[test]
    fn the_operator_narrows_and_grants() {
        assert!(decide(&["*.a.test"], &[], "files.a.test", &["192.0.2.1"]));
        assert!(!decide(&["*.a.test"], &[], "evila.test", &["192.0.2.1"]));
        assert!(!decide(&["a.test"], &[], "a.test", &["10.0.0.1"]));
        assert!(decide(&["b.test"], &["A.test:443"], "a.test", &["10.0.0.1"]));
        assert!(!decide(&[], &["a.test:8080"], "a.test", &["10.0.0.1"]));
    }
}
