//! A model's endpoint on loopback, in either API, that answers from a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const KEY: &str = "made-up-key-7f3a9c";
/// What every reply says that it used, in and out.
pub const TOKENS: [u64; 2] = [1000, 100];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    OpenAi,
}

/// What alma wants, told from its system prompt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Job {
    Plan,
    ReviewPlans,
    Write,
    ReviewPatch,
    Audit,
    Diagnose,
    Benchmark,
    Other,
}

#[derive(Debug, Clone)]
pub struct Asked {
    pub job: Job,
    /// How many requests for this job came before.
    pub earlier: usize,
    pub path: String,
    pub body: Value,
    /// Every turn's text.
    pub prompt: String,
}

pub enum Say {
    Text(String),
    CutOff(String),
    Declined,
    /// A call of one of an agent's tools, in the Anthropic API.
    Tool(&'static str, Value),
    /// A status, header lines, and a body.
    Raw(u16, &'static str, String),
    /// Nothing, until the client hangs up.
    Silence,
    /// That there is nothing to report, in the job's own form.
    Nothing,
}

impl Say {
    pub fn json(document: Value) -> Self {
        Self::Text(format!("Here you are:\n```json\n{document:#}\n```"))
    }

    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        Self::Raw(
            status,
            "retry-after: 0\r\n",
            json!({ "error": { "type": kind, "message": message } }).to_string(),
        )
    }
}

/// One edit in the form that alma asks for.
pub fn edit(path: &str, old: &str, new: &str) -> String {
    format!("{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n")
}

pub struct Endpoint {
    api: Api,
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Endpoint {
    pub fn start(api: Api, script: impl Fn(&Asked) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint =
            Self { api, url: format!("http://{}", listener.local_addr().unwrap()), asked: Arc::default() };
        let (log, script) = (Arc::clone(&endpoint.asked), Arc::new(script));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (log, script) = (Arc::clone(&log), Arc::clone(&script));
                std::thread::spawn(move || serve(api, &client, &log, &*script));
            }
        });
        endpoint
    }

    /// Gives the command this endpoint as its operator's.
    pub fn serves<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let variable = if self.api == Api::Anthropic { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" };
        command.envs([
            ("ALMA_MODEL", "scripted"),
            ("ALMA_MODEL_URL", &self.url),
            ("ALMA_MODEL_PRICE", "3,15"),
            (variable, KEY),
        ])
    }

    pub fn all(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    pub fn asked(&self, job: Job) -> Vec<Asked> {
        self.all().into_iter().filter(|asked| asked.job == job).collect()
    }
}

fn serve(api: Api, mut client: &TcpStream, log: &Mutex<Vec<Asked>>, script: &dyn Fn(&Asked) -> Say) {
    let mut reader = BufReader::new(client);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let path = head[0].split([' ', '?']).nth(1).unwrap().to_owned();

    let (role, has_key, home) = match api {
        Api::Anthropic => (
            &body["system"],
            header("x-api-key") == Some(KEY) && header("anthropic-version").is_some(),
            "/v1/messages",
        ),
        Api::OpenAi => (
            &body["messages"][0]["content"],
            header("authorization") == Some(&format!("Bearer {KEY}")),
            "/v1/chat/completions",
        ),
    };
    let jobs = [
        ("You plan", Job::Plan),
        ("You review plans", Job::ReviewPlans),
        ("You write one patch", Job::Write),
        ("You review a patch", Job::ReviewPatch),
        ("You audit", Job::Audit),
        ("You diagnose", Job::Diagnose),
        ("You write a benchmark", Job::Benchmark),
    ];
    let job = jobs
        .iter()
        .find(|(start, _)| role.as_str().is_some_and(|role| role.starts_with(start)))
        .map_or(Job::Other, |(_, job)| *job);
    let turns = body["messages"].as_array().into_iter().flatten().map(|turn| &turn["content"]);
    let prompt = turns
        .map(|content| content.as_str().map_or_else(|| content.to_string(), str::to_owned))
        .collect::<Vec<_>>()
        .join("\n");
    let mut log = log.lock().unwrap();
    let asked =
        Asked { job, earlier: log.iter().filter(|asked| asked.job == job).count(), path, body, prompt };
    log.push(asked.clone());
    drop(log);

    let say = match asked.path == home {
        _ if !has_key => Say::error(401, "authentication_error", "invalid key"),
        false => Say::error(404, "not_found_error", "no such path"),
        true => script(&asked),
    };
    let (status, headers, body) = match say {
        Say::Silence => return drop(reader.read(&mut [0])),
        Say::Raw(status, headers, body) => (status, headers, body),
        said if asked.body["stream"] == true => {
            (200, "content-type: text/event-stream\r\n", streamed(api, reply(api, said)))
        }
        said => (200, "content-type: application/json\r\n", reply(api, said).to_string()),
    };
    let _ = write!(
        client,
        "HTTP/1.1 {status} Scripted\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
}

fn reply(api: Api, said: Say) -> Value {
    let words = |text: &str| json!({ "type": "text", "text": text });
    let (block, stops) = match said {
        Say::Text(text) => (words(&text), ["end_turn", "stop"]),
        Say::CutOff(text) => (words(&text), ["max_tokens", "length"]),
        Say::Declined => (words(""), ["refusal", "content_filter"]),
        Say::Tool(name, input) => (
            json!({ "type": "tool_use", "id": format!("toolu_{name}"), "name": name, "input": input }),
            ["tool_use", "tool_calls"],
        ),
        _ => (words("[]"), ["end_turn", "stop"]),
    };
    match api {
        Api::Anthropic => json!({
            "id": format!("msg_{}", block["name"].as_str().unwrap_or("text")), "type": "message", "role": "assistant", "model": "scripted", "content": [block], "stop_reason": stops[0],
            "usage": { "input_tokens": TOKENS[0], "output_tokens": TOKENS[1] },
        }),
        Api::OpenAi => json!({
            "choices": [{ "index": 0, "message": { "role": "assistant", "content": block["text"] }, "finish_reason": stops[1] }],
            "usage": { "prompt_tokens": TOKENS[0], "completion_tokens": TOKENS[1] },
        }),
    }
}

fn streamed(api: Api, mut whole: Value) -> String {
    if api == Api::OpenAi {
        let delta =
            json!({ "choices": [{ "index": 0, "delta": whole["choices"][0]["message"] }], "usage": null });
        return format!(
            "data: {delta}\n\ndata: {}\n\ndata: [DONE]\n\n",
            json!({ "choices": [], "usage": whole["usage"] })
        );
    }
    let (mut block, stop) = (whole["content"][0].take(), whole["stop_reason"].take());
    (whole["content"], whole["usage"]["output_tokens"]) = (json!([]), json!(1));
    let delta = match block["type"] == "text" {
        true => json!({ "type": "text_delta", "text": std::mem::replace(&mut block["text"], json!("")) }),
        false => {
            json!({ "type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string() })
        }
    };
    let events = [
        json!({ "type": "message_start", "message": whole }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": TOKENS[1] } }),
        json!({ "type": "message_stop" }),
    ];
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
