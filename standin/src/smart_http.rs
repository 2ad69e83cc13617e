//! git over HTTP, by `git http-backend`.

use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::access::{Access, Caller, Holder, Need};
use crate::api::{Refusal, not_found};
use crate::git::feed;
use crate::server::{Request, Shared, respond, with_faults};
use crate::world::Rule;

pub const OPERATIONS: [&str; 3] = ["GET /info/refs", "POST /git-upload-pack", "POST /git-receive-pack"];

pub fn answer(shared: &Shared, request: &Request) -> Response {
    let parts: Vec<_> = request.uri.path().splitn(4, '/').collect();
    let [_, owner, name, service] = parts[..] else { return respond(404, &[], Value::Null) };
    let name = format!("{owner}/{}", name.trim_end_matches(".git"));
    with_faults(shared, &format!("{} /{service}", request.method), request, || {
        serve(shared, request, &name, service).unwrap_or_else(|refusal| {
            let status = if request.header("authorization").is_some() { refusal.status } else { 401 };
            respond(status, &[("www-authenticate", "Basic realm=\"GitHub\"".to_owned())], refusal.body)
        })
    })
}

fn serve(shared: &Shared, request: &Request, name: &str, service: &str) -> Result<Response, Refusal> {
    let world = shared.world();
    let repo = world.named(name).ok_or_else(not_found)?;
    let caller = world.caller(request.header("authorization"))?;
    let access =
        if request.uri.to_string().ends_with("git-receive-pack") { Access::Write } else { Access::Read };
    world.allow(&caller, Need::On(&["contents"], access), repo.id)?;

    let mut backend = repo.git.command(&["http-backend"]);
    backend.env_remove("GIT_DIR").env("GIT_PROJECT_ROOT", &repo.git.0).env("GIT_HTTP_EXPORT_ALL", "1");
    backend.env("PATH_INFO", format!("/{service}")).env("REQUEST_METHOD", request.method.as_str());
    backend.env("QUERY_STRING", request.uri.query().unwrap_or_default());
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ] {
        backend.envs(request.header(header).map(|value| (variable, value)));
    }
    backend.envs(repo.rules.contains(&Rule::SignedCommits).then_some(("SIGNATURES", "required")));
    let id = repo.id;
    let output = match caller {
        Caller::Token(token) if service == "git-receive-pack" => {
            // The lock is kept, so that the push is put down to the right account.
            let mut world = world;
            backend.envs((token.holder == Holder::Person).then_some(("WORKFLOWS", "write")));
            let output = feed(&mut backend, &request.body)?;
            world.notice_pushes(id, &token.login)?;
            output
        }
        _ => {
            drop(world);
            feed(&mut backend, &request.body)?
        }
    };

    let end = output.stdout.windows(4).position(|bytes| bytes == b"\r\n\r\n").ok_or_else(not_found)?;
    let mut response = output.stdout[end + 4..].to_vec().into_response();
    for line in String::from_utf8_lossy(&output.stdout[..end]).lines() {
        match line.split_once(": ") {
            Some(("Status", status)) => {
                *response.status_mut() = status[..3].parse().expect("a status from git")
            }
            Some(("Content-Type", kind)) => {
                drop(response.headers_mut().insert("content-type", kind.parse().expect("a type")))
            }
            _ => {}
        }
    }
    Ok(response)
}
