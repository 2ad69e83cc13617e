//! An address inside the sandbox that leads to one outside, with a credential that the sandbox never holds.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::{Client, Response};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::proxy::Blocked;

const MAX_BODY_BYTES: u64 = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(600);

/// Headers that belong to one connection, or that only alma may set.
const NOT_PASSED_ON: &[&str] = &[
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "cookie",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "set-cookie",
    "te",
    "transfer-encoding",
    "upgrade",
    "x-api-key",
];

/// A step reaches it at `$ALMA_PROXY/<name>/`.
#[derive(Debug, Clone)]
pub struct Route {
    /// Lowercase letters, digits and hyphens.
    pub name: String,
    /// Nothing above this address can be reached.
    pub upstream: Url,
    pub header: Option<(String, SecretString)>,
    /// When not empty, the only paths below `upstream` that can be reached.
    pub paths: Vec<String>,
    pub observer: Option<Sender<RouteEvent>>,
}

/// What a route's observer is told.
#[derive(Debug)]
pub enum RouteEvent {
    /// A request waits until it is given the body to send. It is refused if `send` is dropped.
    Request { body: Vec<u8>, send: Sender<Vec<u8>> },
    /// A request succeeded.
    Reply { path: String, request_bytes: usize, body: Vec<u8> },
}

impl Route {
    /// The rest of a request's target, if the request is for this route.
    pub(super) fn rest_of<'a>(&self, target: &'a str) -> Option<&'a str> {
        target.strip_prefix('/')?.strip_prefix(&self.name)?.strip_prefix('/')
    }

    /// `None` for what lies outside the route.
    pub(super) fn address_of(&self, rest: &str) -> Option<Url> {
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        // Servers differ in what they decode before they resolve `..`.
        let spelled = path.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        let climbs = spelled.contains("%25") || spelled.split(['/', '\\', ';']).any(|part| part == "..");
        if climbs || !(self.paths.is_empty() || self.paths.iter().any(|allowed| allowed == path)) {
            return None;
        }
        let mut url = self.upstream.clone();
        url.set_path(&format!("{}/{path}", self.upstream.path().trim_end_matches('/')));
        let queries: Vec<&str> =
            self.upstream.query().into_iter().chain([query]).filter(|query| !query.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        Some(url)
    }

    fn cleared(&self, body: Vec<u8>) -> Option<Vec<u8>> {
        let Some(observer) = &self.observer else { return Some(body) };
        let (send, cleared) = channel();
        observer.send(RouteEvent::Request { body, send }).ok()?;
        cleared.recv().ok()
    }

    /// Sends the request on, and its reply back as it arrives.
    pub(super) fn relay(
        &self,
        url: Url,
        request: &httparse::Request<'_, '_>,
        client: &mut (impl Read + Write),
    ) -> Result<()> {
        let Some(body) = self.cleared(read_body(request, client)?) else {
            bail!(Blocked("a request past the budget".into()));
        };
        if url.path().ends_with("/objects/batch") {
            let batch: serde_json::Value = serde_json::from_slice(&body)?;
            ensure!(batch["operation"] == "download", "LFS files can only be downloaded");
        }
        let (path, request_bytes) = (url.path().to_owned(), body.len());
        // A redirect would carry the credential to another host.
        let http = Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
        let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let http = if is_local { http.no_proxy() } else { http }.build()?;
        let method = request
            .method
            .filter(|method| !["TRACE", "CONNECT"].iter().any(|odd| odd.eq_ignore_ascii_case(method)));
        let mut sent = http.request(method.context("that method is not passed on")?.parse()?, url);
        let is_ours =
            |name: &str| self.header.as_ref().is_some_and(|(ours, _)| ours.eq_ignore_ascii_case(name));
        for header in
            request.headers.iter().filter(|header| is_passed_on(header.name) && !is_ours(header.name))
        {
            sent = sent.header(header.name, header.value);
        }
        if let Some((name, value)) = &self.header {
            sent = sent.header(name, value.expose_secret());
        }
        let response = if body.is_empty() { sent } else { sent.body(body) }
            .send()
            .map_err(reqwest::Error::without_url)?;
        let succeeded = response.status().is_success();
        let mut body = Vec::new();
        // An error from here on can only be shown by hanging up.
        let _ = self.answer(response, client, &mut body);
        if let (true, Some(observer)) = (succeeded, &self.observer) {
            let _ = observer.send(RouteEvent::Reply { path, request_bytes, body });
        }
        Ok(())
    }

    fn answer(&self, mut response: Response, client: &mut impl Write, kept: &mut Vec<u8>) -> Result<()> {
        let mut head = format!("HTTP/1.1 {}\r\nConnection: close\r\n", response.status());
        for (name, value) in response.headers().iter().filter(|(name, _)| is_passed_on(name.as_str())) {
            head.push_str(&format!("{name}: {}\r\n", self.hidden_in(value.as_bytes())));
        }
        // Some LFS servers hand the credential back, for the client to use on the files.
        if !response.status().is_success() || response.url().path().ends_with("/objects/batch") {
            response.take(1 << 20).read_to_end(kept)?;
            let body = self.hidden_in(kept);
            return Ok(write!(client, "{head}Content-Length: {}\r\n\r\n{body}", body.len())?);
        }
        let length = response.headers().get("content-length").and_then(|length| length.to_str().ok());
        // Told no length, a client waits for the hang-up, which comes after the observer has heard the reply.
        let length = length.filter(|_| self.observer.is_none());
        write!(
            client,
            "{head}{}\r\n",
            length.map(|length| format!("Content-Length: {length}\r\n")).unwrap_or_default()
        )?;
        let mut chunk = [0; 16 * 1024];
        while let length @ 1.. = response.read(&mut chunk)? {
            if self.observer.is_some() && (kept.len() as u64) < MAX_BODY_BYTES {
                kept.extend(&chunk[..length]);
            }
            client.write_all(&chunk[..length])?;
        }
        Ok(())
    }

    /// Servers quote a credential that they refuse.
    fn hidden_in(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes);
        match self.header.as_ref().and_then(|(_, value)| value.expose_secret().split_whitespace().last()) {
            Some(secret) => text.replace(secret, "[hidden]"),
            None => text.into_owned(),
        }
    }
}

fn is_passed_on(header: &str) -> bool {
    !NOT_PASSED_ON.iter().any(|name| name.eq_ignore_ascii_case(header))
}

fn read_body<S: Read + Write>(request: &httparse::Request<'_, '_>, client: &mut S) -> Result<Vec<u8>> {
    let header = |name: &str| {
        request
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case(name))
            .map(|header| String::from_utf8_lossy(header.value))
    };
    if header("expect").is_some() {
        client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let (mut reader, mut body) = (BufReader::new(client), Vec::new());
    let mut read = |reader: &mut BufReader<&mut S>, length: u64| {
        ensure!(length <= MAX_BODY_BYTES - body.len() as u64, "the request is larger than 64 MB");
        ensure!(reader.take(length).read_to_end(&mut body)? as u64 == length, "the request ends early");
        Ok(())
    };
    if header("transfer-encoding").is_none() {
        read(&mut reader, header("content-length").map_or(Ok(0), |length| length.trim().parse())?)?;
        return Ok(body);
    }
    loop {
        let mut line = String::new();
        (&mut reader).take(256).read_line(&mut line)?;
        let length = u64::from_str_radix(line.split(';').next().unwrap_or_default().trim(), 16)
            .context("the request's chunks are malformed")?;
        read(&mut reader, length)?;
        reader.read_exact(&mut [0; 2])?;
        if length == 0 {
            return Ok(body);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leads_nowhere_but_below_its_upstream() {
        let upstream = "https://a.test/npm/?v=1".parse().unwrap();
        let mut route = Route { name: "r".into(), upstream, header: None, paths: Vec::new(), observer: None };
        let lead = |route: &Route, target: &str| route.address_of(route.rest_of(target)?).map(String::from);
        assert_eq!(lead(&route, "/r/@a%2fb?x=2").as_deref(), Some("https://a.test/npm/@a%2fb?v=1&x=2"));
        assert_eq!(lead(&route, "/r///b.test").as_deref(), Some("https://a.test/npm///b.test?v=1"));
        for outside in [
            "/rx/a",
            "/r/../admin",
            "/r/a/%2E%2e/..",
            "/r/..%2Fadmin",
            "/r/..\\admin",
            "/r/%252e%252e/x",
            "http://b.test/r/",
        ] {
            assert_eq!(lead(&route, outside), None, "{outside}");
        }
        route.paths = vec!["messages".into()];
        assert!(lead(&route, "/r/messages?beta=true").is_some() && lead(&route, "/r/files").is_none());
    }
}
