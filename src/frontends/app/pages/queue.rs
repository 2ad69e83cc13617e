//! The jobs that wait, run, or were given up.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;

use super::{Pages, moment};
use crate::store::{Job, Viewer};

#[derive(Template)]
#[template(path = "pages/queue.html")]
struct QueuePage {
    viewer: Viewer,
    /// Each with its repository's name. Only the operator sees jobs that have none.
    jobs: Vec<(Option<String>, Job)>,
}

pub async fn all(State(pages): State<Arc<Pages>>, uri: Uri, headers: HeaderMap) -> Response {
    pages
        .show(uri, headers, |pages, viewer| {
            let repositories = pages.listed_for(&viewer)?;
            let name =
                |job: &Job| repositories.iter().find(|it| it.id == job.repository).map(|it| it.name.clone());
            let named = pages.store.unfinished_jobs(None)?.into_iter().map(|job| (name(&job), job));
            let jobs =
                named.filter(|(name, _)| name.is_some() || matches!(viewer, Viewer::Operator)).collect();
            Ok(Some(QueuePage { viewer, jobs }))
        })
        .await
}
