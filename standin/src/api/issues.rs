//! Issues and comments, which pull requests have too.

use serde_json::json;

use super::{Answer, Call, Refusal, Reply, created, invalid, not_found, ok, refuse, within};
use crate::access::Access::Write;
use crate::access::Need;
use crate::views;
use crate::world::{Comment, Issue, World};

fn named<'w>(world: &'w World, call: &Call) -> Result<&'w Issue, Refusal> {
    world.repo(call.repo).issues.get(&call.number("issue_number")?).ok_or_else(not_found)
}

fn named_comment<'w>(world: &'w World, call: &Call) -> Result<&'w Comment, Refusal> {
    world.repo(call.repo).comments.get(&call.number("comment_id")?).ok_or_else(not_found)
}

/// The same operations need one permission on an issue and another on a pull request.
fn writable(world: &World, call: &Call, issue: &Issue) -> Result<u64, Refusal> {
    let permission = if issue.pull.is_some() { super::PULLS } else { super::ISSUES };
    world.allow(&call.caller, Need::On(permission, Write), call.repo).map(|()| issue.number)
}

pub fn check_sizes(call: &Call) -> Result<(), Refusal> {
    within(256, "title", call.text("title"))?;
    within(65_536, "body", call.text("body"))
}

/// Those in the state that was asked for, in the order that was asked for.
pub fn select<'w>(world: &'w World, call: &Call) -> Vec<&'w Issue> {
    let state = call.asked("state").unwrap_or("open");
    let all = world.repo(call.repo).issues.values();
    let mut issues: Vec<_> =
        all.filter(|issue| state == "all" || issue.is_open() == (state == "open")).collect();
    if call.asked("sort") == Some("updated") {
        issues.sort_by_key(|issue| &issue.updated_at);
    }
    if call.asked("direction") != Some("asc") {
        issues.reverse();
    }
    issues
}

pub fn list(world: &mut World, call: &Call) -> Answer {
    let wanted = |issue: &&Issue| {
        call.asked("creator").is_none_or(|login| issue.author.eq_ignore_ascii_case(login))
            && call
                .asked("labels")
                .is_none_or(|all| all.split(',').all(|label| issue.labels.iter().any(|has| has == label)))
    };
    ok(select(world, call)
        .into_iter()
        .filter(wanted)
        .map(|issue| world.issue(world.repo(call.repo), issue))
        .collect())
}

pub fn create(world: &mut World, call: &Call) -> Answer {
    check_sizes(call)?;
    let number = world.open(call.repo, call.login(), call.text("title"), call.text("body"), None)?;
    world.issue_mut(call.repo, number).labels = call.texts("labels").map(str::to_owned).collect();
    let repo = world.repo(call.repo);
    created(world.issue(repo, &repo.issues[&number]))
}

pub fn get(world: &mut World, call: &Call) -> Answer {
    ok(world.issue(world.repo(call.repo), named(world, call)?))
}

pub fn edit(world: &mut World, call: &Call, number: u64) -> Result<(), Refusal> {
    check_sizes(call)?;
    if call.text("state") == "open"
        && let Some(pull) = &world.repo(call.repo).issues[&number].pull
        && (pull.merge_commit.is_some()
            || world.repo(pull.head_repository).branch(&pull.head) != Some(&pull.head_sha))
    {
        return Err(invalid("state cannot be changed. The branch was merged, deleted or force-pushed."));
    }
    let issue = world.issue_mut(call.repo, number);
    let mut changes = serde_json::Map::new();
    for (name, field) in [("title", &mut issue.title), ("body", &mut issue.body)] {
        if let Some(text) = call.body[name].as_str().filter(|text| text != field) {
            changes.insert(name.to_owned(), json!({ "from": std::mem::replace(field, text.to_owned()) }));
        }
    }
    if !changes.is_empty() {
        world.announce_thread(
            call.repo,
            number,
            call.login(),
            json!({ "action": "edited", "changes": changes }),
        );
    }
    if let Some(state) = call.body["state"].as_str() {
        world.set_open(call.repo, number, call.login(), state == "open");
    }
    Ok(())
}

pub fn update(world: &mut World, call: &Call) -> Answer {
    edit(world, call, writable(world, call, named(world, call)?)?)?;
    get(world, call)
}

pub fn events(world: &mut World, call: &Call) -> Answer {
    ok(json!(named(world, call)?.events))
}

pub fn add_labels(world: &mut World, call: &Call) -> Answer {
    let issue = world.issue_mut(call.repo, writable(world, call, named(world, call)?)?);
    for label in call.texts("labels") {
        if !issue.labels.iter().any(|has| has.eq_ignore_ascii_case(label)) {
            issue.labels.push(label.to_owned());
        }
    }
    ok(views::labels(issue))
}

pub fn comments(world: &mut World, call: &Call) -> Answer {
    let (repo, number) = (world.repo(call.repo), named(world, call)?.number);
    ok(repo
        .comments
        .values()
        .filter(|comment| comment.issue == number)
        .map(|comment| world.comment(repo, comment))
        .collect())
}

pub fn add_comment(world: &mut World, call: &Call) -> Answer {
    check_sizes(call)?;
    if call.text("body").trim().is_empty() {
        return Err(refuse(422, "Body cannot be blank"));
    }
    let id = world.add_comment(
        call.repo,
        writable(world, call, named(world, call)?)?,
        call.login(),
        call.text("body"),
    );
    let repo = world.repo(call.repo);
    created(world.comment(repo, &repo.comments[&id]))
}

pub fn comment(world: &mut World, call: &Call) -> Answer {
    ok(world.comment(world.repo(call.repo), named_comment(world, call)?))
}

pub fn edit_comment(world: &mut World, call: &Call) -> Answer {
    check_sizes(call)?;
    world.edit_comment(call.repo, named_comment(world, call)?.id, call.login(), call.text("body"));
    comment(world, call)
}

pub fn react(world: &mut World, call: &Call) -> Answer {
    let (id, content) = (named_comment(world, call)?.id, call.text("content"));
    let body = json!({ "id": world.next_id(), "content": content, "user": world.account(call.login()) });
    let reactions = &mut world.repo_mut(call.repo).comments.get_mut(&id).ok_or_else(not_found)?.reactions;
    let repeated = reactions.iter().any(|reaction| reaction == content);
    reactions.extend((!repeated).then(|| content.to_owned()));
    Ok(Reply { status: if repeated { 200 } else { 201 }, body })
}
