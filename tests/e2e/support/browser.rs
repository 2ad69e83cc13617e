//! Headless Chromium, through ChromeDriver. It can reach only the loopback, which `alma.test` also names.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::*;
use reqwest::Method;
use serde_json::{Value, json};

use super::eventually;

pub struct Browser {
    driver: Child,
    session: String,
    http: reqwest::blocking::Client,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", profile.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = command.spawn().expect("chromedriver; `scripts/install-tools test` installs it");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| {
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        std::thread::spawn(move || lines.count());

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP alma.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
        let mut browser = Self {
            driver,
            session: format!("http://127.0.0.1:{}/session", port.unwrap()),
            http,
            _profile: profile,
        };
        let wanted =
            json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": flags } } } });
        browser.session += &format!("/{}", browser.post("", wanted)["sessionId"].as_str().unwrap());
        browser.resize(1000, 900);
        browser
    }

    fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Value> {
        let request = self.http.request(method, format!("{}{path}", self.session));
        let response = body.iter().fold(request, |request, body| request.json(body)).send();
        let response = response.map_err(|error| json!(error.to_string()))?;
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value["message"].clone()) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, Some(body)).unwrap()
    }

    #[track_caller]
    fn element(&self, xpath: &str) -> String {
        let found = self.call(Method::POST, "/element", Some(json!({ "using": "xpath", "value": xpath })));
        let found = found.unwrap_or_else(|_| panic!("no {xpath} in:\n{}", self.text()));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": metrics }),
        );
    }

    pub fn visit(&self, url: &str) -> &Self {
        self.post("/url", json!({ "url": url }));
        self
    }

    #[track_caller]
    pub fn fill(&self, field: &str, text: &str) -> &Self {
        let element = self.element(&format!("//input[@name='{field}']"));
        self.post(&format!("{element}/clear"), json!({}));
        self.post(&format!("{element}/value"), json!({ "text": text }));
        self
    }

    /// Clicks the first link or button with this text, and waits for the page that it leads to.
    #[track_caller]
    pub fn follow(&self, text: &str) -> &Self {
        let element = self.element(&format!("(//a|//button)[contains(., '{text}')]"));
        self.evaluate("window.left = true");
        self.post(&format!("{element}/click"), json!({}));
        let arrived =
            json!({ "script": "return !window.left && document.readyState == 'complete'", "args": [] });
        eventually("the next page", || {
            self.call(Method::POST, "/execute/sync", Some(arrived.clone())) == Ok(json!(true))
        });
        self
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap().to_owned()
    }

    pub fn url(&self) -> String {
        self.evaluate("location.href").as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        assert!(self.text().contains(text), "no `{text}` in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        let source = self.evaluate("document.documentElement.outerHTML");
        assert!(!source.as_str().unwrap().contains(text), "`{text}` is in:\n{}", self.text());
        self
    }

    /// Saves a picture if `SCREENSHOTS` names a folder.
    pub fn picture(&self, name: &str) -> &Self {
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            let png = BASE64_STANDARD
                .decode(self.call(Method::GET, "/screenshot", None).unwrap().as_str().unwrap());
            std::fs::write(Path::new(&folder).join(name).with_extension("png"), png.unwrap()).unwrap();
        }
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.call(Method::DELETE, "", None);
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
