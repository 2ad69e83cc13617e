//! An issue or a pull request, as the people in a test use it.

use serde_json::json;

use crate::Repo;
use crate::git::Identity;
use crate::world::{Comment, Issue, Pull, Review};

#[derive(Clone)]
pub struct Thread {
    pub(crate) repo: Repo,
    pub number: u64,
}

impl Thread {
    pub fn read(&self) -> Issue {
        self.repo.with(|repo| repo.issues[&self.number].clone())
    }

    #[track_caller]
    pub fn pull(&self) -> Pull {
        self.read().pull.expect("a pull request")
    }

    pub fn diff(&self) -> String {
        let pull = self.pull();
        self.repo.git(&["diff", &format!("{}...{}", pull.base_sha, pull.head_sha)])
    }

    pub fn comments(&self) -> Vec<Comment> {
        self.repo.with(|repo| {
            repo.comments.values().filter(|comment| comment.issue == self.number).cloned().collect()
        })
    }

    /// The comments of bots.
    pub fn replies(&self) -> Vec<Comment> {
        self.comments().into_iter().filter(|comment| comment.author.ends_with("[bot]")).collect()
    }

    /// Returns the comment's id.
    pub fn comment(&self, by: &str, body: &str) -> u64 {
        self.repo.shared.act(|world| Ok(world.add_comment(self.repo.id, self.number, by, body)))
    }

    pub fn edit_comment(&self, by: &str, id: u64, body: &str) {
        self.repo.shared.world().edit_comment(self.repo.id, id, by, body);
        self.repo.shared.send_webhooks();
    }

    pub fn delete_comment(&self, by: &str, id: u64) {
        self.repo.shared.world().delete_comment(self.repo.id, id, by);
        self.repo.shared.send_webhooks();
    }

    pub fn edit_body(&self, by: &str, body: &str) {
        self.repo.shared.act(|world| {
            let from =
                std::mem::replace(&mut world.issue_mut(self.repo.id, self.number).body, body.to_owned());
            world.announce_thread(
                self.repo.id,
                self.number,
                by,
                json!({ "action": "edited", "changes": { "body": { "from": from } } }),
            );
            Ok(())
        });
    }

    pub fn close(&self, by: &str) {
        self.repo.shared.world().set_open(self.repo.id, self.number, by, false);
        self.repo.shared.send_webhooks();
    }

    pub fn reopen(&self, by: &str) {
        self.repo.shared.world().set_open(self.repo.id, self.number, by, true);
        self.repo.shared.send_webhooks();
    }

    /// Squashes and merges. Returns the new commit.
    pub fn merge(&self, by: &str) -> String {
        let (pull, git) = (self.pull(), self.repo.bare());
        let base = format!("refs/heads/{}", pull.base);
        let tree = git.merged_tree(&base, &pull.head_sha).expect("no conflict");
        let message = format!("{} (#{})", self.read().title, self.number);
        self.repo.shared.act(|world| {
            let sha = git.commit(&Identity::of(by), &tree, &[&base], &message)?;
            git.run(&["update-ref", &base, &sha])?;
            world.pull_mut(self.repo.id, self.number).merge_commit = Some(sha.clone());
            world.set_open(self.repo.id, self.number, by, false);
            world.notice_pushes(self.repo.id, by).map(|()| sha)
        })
    }

    /// The state is `approved`, `changes_requested` or `commented`; a remark is a path, a line and a text.
    pub fn review(&self, by: &str, state: &str, body: &str, remarks: &[(&str, u64, &str)]) {
        let commit = self.pull().head_sha;
        let remarks =
            remarks.iter().map(|&(path, line, text)| (path.to_owned(), line, text.to_owned())).collect();
        self.repo.shared.act(|world| {
            let review = Review {
                id: world.next_id(),
                author: by.into(),
                state: state.into(),
                body: body.into(),
                commit,
                remarks,
            };
            let repo = world.repo(self.repo.id);
            let pull = world.listed_pull(repo, &repo.issues[&self.number]);
            let payload =
                json!({ "action": "submitted", "review": world.review(repo, &review), "pull_request": pull });
            world.pull_mut(self.repo.id, self.number).reviews.push(review);
            world.announce_in(self.repo.id, "pull_request_review", by, payload);
            Ok(())
        });
    }

    /// Waits for a bot's comment to have this text, when it is written or after an edit.
    #[track_caller]
    pub fn await_reply(&self, text: &str) -> Comment {
        let look = || self.replies().into_iter().rfind(|comment| comment.body.contains(text));
        self.repo.shared.wait(&format!("a reply that says `{text}`"), look)
    }

    /// Waits for a reaction to the comment, and returns the first.
    #[track_caller]
    pub fn await_reaction(&self, comment: u64) -> String {
        self.repo
            .shared
            .wait("a reaction", || self.repo.with(|repo| repo.comments[&comment].reactions.first().cloned()))
    }

    #[track_caller]
    pub fn await_state(&self, what: &str, reached: impl Fn(&Issue) -> bool) -> Issue {
        self.repo.shared.wait(what, || Some(self.read()).filter(&reached))
    }
}
