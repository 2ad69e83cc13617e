//! What alma must not give away, disturb or hoard.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use standin::GitHub;

use crate::support::server::{HTTP, Launch};
use crate::support::{Project, Ran};

const BODY: &str = "R7kq2LmZ9vXw4TnB8cYd3FsH6jPa5GuE1oKi";
const CONFIG: &str = "setup: ''\ntest: python3 -m unittest\n";
const PARSE: &str =
    "def parse(text):\n    try:\n        return int(text)\n    except:\n        return None\n";
const TEST: &str = "import unittest, parse\nclass Parse(unittest.TestCase):\n    def test_it(self):\n        self.assertIsNone(parse.parse('x'))\n";

fn shop(config: &str) -> Project {
    Project::with(&[("parse.py", PARSE), ("test_parse.py", TEST), (".github/alma.yml", config)])
}

#[track_caller]
fn assert_masked(ran: &Ran) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(
        said.contains("[secret-") && !said.contains(&BODY[4..16]) && !said.contains(&BODY[24..]),
        "{said}"
    );
}

#[test]
fn a_token_that_setup_or_a_service_prints_is_masked() {
    let (start, end) = BODY.split_at(2);
    let in_two_writes = format!("printf ghp_{start}; sleep 0.2; echo {end}");
    for config in [
        format!("setup: echo https://ghp_{BODY}@example.com/lib.git >&2; exit 1"),
        "setup: sh leak.sh; exit 1".to_owned(),
        "setup: sh leak.sh | grep --color=always ghp_; exit 1".to_owned(),
        // The last 64 kB of this output, and the last 8 kB of this log, begin inside the token.
        "setup: sh leak.sh; printf %65501s; exit 1".to_owned(),
        "setup: ''\nservices: [{run: 'sh leak.sh; printf %8157s; exit 1', ready: 'false'}]".to_owned(),
    ] {
        let project = shop(&format!("{config}\ntest: python3 -m unittest\n"));
        project.commit("Leak", &[("leak.sh", &in_two_writes)]);
        let ran =
            Ran::of(project.command(&["run", "--format", "json"]).env("ALMA_LOG", "alma=debug")).exits(3);
        if config.contains("65501") {
            assert!(!ran.stdout.contains(&BODY[24..]), "{}", ran.stdout);
        } else {
            assert_masked(&ran);
        }
    }
}

#[test]
fn tests_and_outputs_that_differ_only_in_a_token_stay_different() {
    let test = format!(
        "import unittest, keys\nclass Keys(unittest.TestCase): pass\nfor key in ['ghp_{BODY}', 'ghp_{BODY}2']:\n    \
         setattr(Keys, 'test_' + key, lambda self, key=key: self.assertTrue(keys.is_valid(key), 'bad\\n' + key))\n"
    );
    let keys = format!("def is_valid(key):\n    return True\n\n\nDEFAULT = 'ghp_{BODY}'\n");
    let config = format!("{CONFIG}benchmarks: [{{name: show, metric: output, run: 'python3 show.py'}}]\n");
    let show = "import keys\nprint(keys.DEFAULT)\nprint(1)\n";
    let project = Project::with(&[
        ("keys.py", &keys),
        ("test_keys.py", &test),
        ("show.py", show),
        (".github/alma.yml", &config),
    ]);
    for (edited, gate) in
        [(keys.replace("True", "len(key) == 40"), "tests"), (keys.replace("oKi", "oKj"), "output")]
    {
        project.git(&["checkout", "--quiet", "--detach", "main"]);
        project.commit("Edit", &[("keys.py", &edited)]);
        let ran = project.alma(&["verify", "main", "HEAD", "--advisory", "--format", "json"]).exits(1);
        assert_masked(&ran);
        let gates = ran.json()["gates"].as_array().unwrap().clone();
        assert!(gates.iter().any(|it| it["name"] == gate && it["status"] == "failed"), "{gates:?}");
    }
}

#[test]
fn a_branch_that_a_person_is_working_on_stays_where_it_is() {
    let project = shop(CONFIG);
    let branch = || project.json(0, &["run"])["proposals"][0]["branch"].as_str().unwrap().to_owned();
    let first = branch();
    let tip = project.git(&["rev-parse", &first]);
    project.commit("Go on", &[("README", "")]);
    project.git(&["worktree", "add", "--quiet", "../other", &first]);
    let other = |arguments: &[&str]| project.git(&[&["-C", "../other"], arguments].concat());
    let rebase = ["-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-i", "main"];
    for (begin, end) in [
        (&[&["status"][..]][..], &["status"][..]),
        (&[&rebase], &["rebase", "--abort"]),
        (&[&["bisect", "start"], &["checkout", "--detach"]], &["bisect", "reset"]),
    ] {
        begin.iter().for_each(|arguments| drop(other(arguments)));
        assert_eq!((branch(), project.git(&["rev-parse", &first])), (format!("{first}-2"), tip.clone()));
        other(end);
    }
    other(&["checkout", "--detach"]);
    assert_eq!(branch(), first);
}

fn age(folder: &Path, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
    for entry in walkdir::WalkDir::new(folder).max_depth(3) {
        File::open(entry.unwrap().path()).unwrap().set_modified(then).unwrap();
    }
}

#[test]
fn the_home_lets_go_of_deleted_and_unused_repositories() {
    let config = "setup: touch installed\ntest: python3 -m unittest\n";
    let (kept, deleted) = (shop(config), shop(config));
    let launch = Launch::new(&GitHub::start_unchecked());
    let alma = |arguments: &[&str], project: &Project| {
        Ran::of(crate::support::alma_at(launch.home()).args(arguments).current_dir(project.path())).exits(0)
    };
    let count = |name: &str| {
        walkdir::WalkDir::new(launch.home()).into_iter().flatten().filter(|it| it.file_name() == name).count()
    };
    alma(&["run"], &kept);
    alma(&["run"], &deleted);
    fs::remove_dir_all(deleted.path()).unwrap();
    for (days, setups, runs) in [(0, 2, 2), (2, 1, 2), (40, 0, 1)] {
        age(&launch.home().join("repositories"), days);
        alma(&["audit"], &kept);
        assert_eq!((count("installed"), count("session.json")), (setups, runs), "after {days} days");
    }
    launch.sql("UPDATE runs SET seen_at = 0");
    alma(&["doctor", "--fix"], &kept);
    let key = kept.path().canonicalize().unwrap().display().to_string();
    assert_eq!(launch.sql("SELECT repository FROM runs UNION SELECT repository FROM attempts"), key);
}

#[test]
fn a_new_operator_token_ends_every_session() {
    let github = GitHub::start();
    let launch = Launch::new(&github);
    let serve = |token| launch.clone().with("ALMA_OPERATOR_TOKEN", token).serve(&github, &["--workers", "0"]);
    let token = "the first operator token";
    let (first, same, renewed) = (serve(token), serve(token), serve("the second operator token"));
    let browser = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
    let browser = browser.redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let signed_in = browser.post(format!("{}/sign-in", first.url)).form(&[("token", token)]).send().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let status = |url: &str| HTTP.get(url).header("cookie", cookie).send().unwrap().status().as_u16();
    assert_eq!([&first, &same, &renewed].map(|server| status(&server.url)), [200, 200, 401]);
}
