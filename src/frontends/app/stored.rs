//! Every JSON value that 0.1.0 stored is read, and would be written again, without loss.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::jobs::kind::JobKind;
use crate::bot::{HeldProposal, Marker};
use crate::domain::{Attempt, Health, MonitorEvent, Outcome};
use crate::engine::ProposalPlan;
use crate::learn::{FixExample, ForgottenLesson, ProposerVersion, Reflection, Refusal};
use crate::runtime::block_on;
use crate::store::PullRecord;

fn stored(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/stored-0.1.0/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Fields may be added. A float may come back rounded in its last digit.
fn assert_kept(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, old)| assert_kept(old, &new[name], &format!("{place}.{name}")))
        }
        Value::Array(items) => {
            assert_eq!(items.len(), new.as_array().map_or(0, Vec::len), "{place}");
            items.iter().enumerate().for_each(|(index, old)| assert_kept(old, &new[index], place));
        }
        _ => assert!(
            old == new || old.as_f64().zip(new.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-9),
            "{place}: {old} became {new}"
        ),
    }
}

fn survives<T: Serialize + DeserializeOwned>(json: &str) {
    let name = std::any::type_name::<T>();
    let read: T = serde_json::from_str(json).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_kept(&serde_json::from_str(json).unwrap(), &json!(read), name);
}

#[test]
fn rows() {
    sqlx::any::install_default_drivers();
    let mut database = block_on(AnyConnection::connect("sqlite::memory:")).unwrap();
    block_on(sqlx::raw_sql(AssertSqlSafe(stored("sqlite.sql") + &stored("rows.sql"))).execute(&mut database))
        .unwrap();
    let checks = [
        ("attempt FROM attempts", survives::<Attempt> as fn(&str)),
        ("outcome FROM runs", survives::<Outcome>),
        ("event FROM events", survives::<MonitorEvent>),
        ("record FROM pulls", survives::<PullRecord>),
        ("health FROM repositories", survives::<Health>),
        ("payload FROM jobs WHERE payload <> ''", survives::<JobKind>),
        ("proposal FROM decisions WHERE proposal <> ''", survives::<HeldProposal>),
        ("memory FROM memories WHERE kind = 'example'", survives::<FixExample>),
        ("memory FROM memories WHERE kind = 'forgotten'", survives::<ForgottenLesson>),
        ("memory FROM memories WHERE kind = 'reflection'", survives::<Reflection>),
        ("memory FROM memories WHERE kind = 'refusal'", survives::<Refusal>),
        ("memory FROM memories WHERE kind = 'setup'", survives::<ProposerVersion>),
    ];
    for (column, check) in checks {
        let select = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!("SELECT {column}")));
        let rows = block_on(select.fetch_all(&mut database)).unwrap();
        assert!(!rows.is_empty(), "{column}");
        rows.iter().for_each(|json| check(json));
    }
}

#[test]
fn markers() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    for body in ["dropped.md", "ignored.md"].map(stored) {
        let encoded = body.split_whitespace().nth_back(1).unwrap();
        let old: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        assert_kept(&old, &json!(Marker::read(&body).unwrap()), "marker");
        survives::<ProposalPlan>(&old["plan"].to_string());
    }
}
