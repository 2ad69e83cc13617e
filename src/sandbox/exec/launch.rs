//! The host's side of one step: lays out its folders, starts the supervisor and gathers what comes back.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::bubblewrap::{Mount, OWN, TREE, USER};
use super::cgroup::Cgroup;
use super::protocol::{ExecReply, ExecRequest};
use super::session::{self, SupervisorOutput};
use super::timing_lock::TimingLock;
use super::toolchains::Toolchains;
use super::transfer::{self, FileTransfer, ReturnedFiles};
use super::{Limit, Network, Sandbox, Scheduling, Step, StepOutput, Termination, linux, supervisor};
use crate::domain::secrets::{masked, masked_text};
use crate::domain::{FileContent, text};
use crate::git::is_inside_tree;
use crate::runtime::block_on;
use crate::sandbox::network::proxy::Proxy;
use crate::sandbox::network::registries::Registries;

const MAX_REPORT_BYTES: u64 = 256 << 20;

/// The layers that a step runs on. It writes to `top`.
pub struct LayerStack<'a> {
    pub below: Vec<&'a Path>,
    pub top: &'a Path,
}

pub struct LaunchSpec<'a> {
    pub step: &'a Step,
    pub transfer: FileTransfer,
    /// A download cache that lasts. Without one, setup gets an empty one.
    pub downloads: Option<&'a Path>,
}

impl<'a> LaunchSpec<'a> {
    pub fn of(step: &'a Step) -> Self {
        Self { step, transfer: FileTransfer::default(), downloads: None }
    }
}

/// Where a step finds things.
#[derive(Clone)]
struct StepFolders {
    tree: PathBuf,
    inputs: PathBuf,
    outputs: PathBuf,
    temporary: PathBuf,
    downloads: PathBuf,
    proxy: Option<PathBuf>,
}

impl Sandbox {
    pub(in crate::sandbox) fn launch(
        &self,
        stack: &LayerStack<'_>,
        job: &LaunchSpec<'_>,
    ) -> Result<(StepOutput, ReturnedFiles)> {
        let (shared, step) = (&*self.shared, job.step);
        // Released last, so that clearing up never runs beside a timed step.
        let _turn = match step.scheduling {
            Scheduling::SharedCore => None,
            scheduling => Some((
                block_on(shared.slots.acquire())?,
                TimingLock::take(&shared.home, scheduling != Scheduling::BesideOthers, &shared.cancel)?,
            )),
        };
        let folder = self.folder()?;
        let made = |name: &str| fs::create_dir(folder.path().join(name)).map(|()| folder.path().join(name));
        let egress = (step.network == Network::Setup).then(|| shared.policy.egress.clone());
        let has_way_out = egress.is_some() || !step.routes.is_empty();
        let proxy = has_way_out.then(|| Proxy::open(egress, step.routes.clone(), shared.sources.clone()));
        let proxy = proxy.transpose()?;
        let host = StepFolders {
            tree: if stack.below.is_empty() { stack.top.to_owned() } else { made("merged")? },
            inputs: made("in")?,
            outputs: made("out")?,
            temporary: made("tmp")?,
            downloads: job.downloads.map_or_else(|| made("downloads"), |lasting| Ok(lasting.to_owned()))?,
            proxy: proxy.as_ref().map(Proxy::socket),
        };

        let _one_at_a_time = shared.bubblewrap.is_none().then(|| shared.fixed_path.lock());
        let (mut command, seen) = self.command(&host, step)?;
        let cgroup = Cgroup::create(&step.limits)?;
        let member_files = cgroup.member_files()?;
        // SAFETY: the closure only writes to files that are already open.
        unsafe {
            command.pre_exec(move || member_files.iter().try_for_each(|mut file| file.write_all(b"0")))
        };
        if !stack.below.is_empty() {
            linux::mount_overlay(&mut command, &stack.below, stack.top, &made("work")?, &host.tree)?;
        }
        let request = self.request(job, &host, &seen, proxy.as_ref())?;
        let moved = shared.bubblewrap.is_none().then(|| fs::rename(stack.top, &seen.tree)).transpose()?;
        let written =
            [if moved.is_some() { &seen.tree } else { stack.top }, folder.path()].map(Path::to_owned);
        let heard = session::watch(command, &request, &written, &shared.cancel);
        moved.map(|()| fs::rename(&seen.tree, stack.top)).transpose()?;

        let SupervisorOutput { reply, exceeded, stdout, stderr } = heard?;
        let reply: ExecReply = match (exceeded.or_else(|| cgroup.exceeded()), reply) {
            (Some(limit), _) => limit.exceeded(&step.limits).into(),
            (None, Some(reply)) => reply,
            (None, None) => bail!("{}", text::clip(text::output(&masked(stderr)).trim(), 500)),
        };
        let too_much = Termination::Exceeded { limit: Limit::Output, amount: MAX_REPORT_BYTES >> 20 };
        let (ending, reports) =
            reports(&host.outputs).map_or((too_much, BTreeMap::new()), |it| (reply.ending, it));
        let ExecReply { wall, cpu, activity, peak_memory, .. } = reply;
        tracing::debug!(
            seconds = wall.as_secs_f64(),
            command = text::clip(&masked_text(step.command.clone()), 200),
            "a step ended"
        );
        let blocked = proxy.map(|proxy| proxy.blocked()).unwrap_or_default();
        let finished =
            StepOutput { ending, stdout, stderr, wall, cpu, activity, peak_memory, reports, blocked };
        transfer::check_paths(&reply.files.edits)?;
        Ok((without_secrets(finished, step), reply.files))
    }

    /// The command that starts the supervisor, and the places as it will see them.
    fn command(&self, host: &StepFolders, step: &Step) -> Result<(Command, StepFolders)> {
        let Some(bubblewrap) = &self.shared.bubblewrap else {
            let mut command = Command::new(std::env::current_exe()?);
            command.arg(supervisor::ARGUMENT);
            return Ok((
                command,
                StepFolders { tree: self.shared.scratch.path().join("tree"), ..host.clone() },
            ));
        };
        let own = Path::new(OWN);
        let seen = StepFolders {
            tree: TREE.into(),
            inputs: own.join("in"),
            outputs: own.join("out"),
            temporary: "/tmp".into(),
            downloads: own.join("downloads"),
            proxy: host.proxy.as_ref().map(|_| own.join("proxy")),
        };
        let mount =
            |from: &Path, to: &Path, writable| Mount { from: from.to_owned(), to: to.to_owned(), writable };
        let mut mounts = vec![
            mount(&host.tree, &seen.tree, true),
            mount(&host.inputs, &seen.inputs, false),
            mount(&host.outputs, &seen.outputs, true),
        ];
        mounts.extend(host.proxy.iter().zip(&seen.proxy).map(|(from, to)| mount(from, to, false)));
        if step.network == Network::Setup {
            mounts.push(mount(&host.downloads, &seen.downloads, true));
        }
        let mut command = bubblewrap.command(self.nesting, &host.temporary, &mounts);
        command.arg(supervisor::ARGUMENT);
        Ok((command, seen))
    }

    /// Writes the step's input files, and says what the supervisor is to do.
    fn request(
        &self,
        job: &LaunchSpec<'_>,
        host: &StepFolders,
        seen: &StepFolders,
        proxy: Option<&Proxy>,
    ) -> Result<ExecRequest> {
        let step = job.step;
        let shown = |path: &Path| path.display().to_string();
        let Toolchains { env, known, .. } = &self.shared.toolchains;
        let mut env = env.clone();
        let offline = known.all(|tools| tools.offline_env).filter(|_| step.network != Network::Setup);
        let fixed = known.all(|tools| tools.env).chain(offline).chain([("USER", USER)]);
        env.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let places = [
            ("HOME", &seen.tree.join("home")),
            ("ALMA_REPO", &seen.tree.join("repo")),
            ("ALMA_IN", &seen.inputs),
            ("ALMA_OUT", &seen.outputs),
            ("TMPDIR", &seen.temporary),
        ];
        env.extend(places.map(|(name, path)| (name.to_owned(), shown(path))));

        let build_products = known.all(|tools| tools.build_products).map(str::to_owned).collect();
        let mut transfer = FileTransfer { build_products, ..job.transfer.clone() };
        if step.network == Network::Setup {
            let bundles = Vec::from_iter(known.all(|tools| tools.bundles));
            let readers = known.each().map(|tools| tools.read_settings);
            let registries = Registries::of_host(&bundles, readers, &seen.inputs.join("certificates.pem"));
            let certificates = registries.certificates + &proxy.map(Proxy::certificate).unwrap_or_default();
            write_input(&host.inputs, "certificates.pem", certificates.as_bytes())?;
            env.extend(self.shared.sources.git_settings());
            env.extend(registries.env);
            let cache = |name: &str| (name.to_owned(), shown(&seen.downloads.join(name.to_lowercase())));
            env.extend(known.all(|tools| tools.caches).map(cache));
            let files = registries
                .home_files
                .into_iter()
                .map(|(path, text)| (path.to_owned(), Some(FileContent::plain(text))));
            transfer.home = files.collect();
        }
        let known =
            ["ALMA_REPO", "ALMA_IN", "ALMA_OUT", "HOME", "PATH"].map(|name| (name, env[name].clone()));
        let expand = |value: String, (known, with): &(&str, String)| {
            value.replace(&format!("${{{known}}}"), with).replace(&format!("${known}"), with)
        };
        env.extend(
            step.env.iter().map(|(name, value)| (name.clone(), known.iter().fold(value.clone(), expand))),
        );
        for (name, content) in &step.inputs {
            write_input(&host.inputs, name, content)?;
        }
        Ok(ExecRequest {
            command: step.command.clone(),
            tree: seen.tree.clone(),
            folder: step.folder.clone(),
            env,
            services: step.services.clone(),
            limits: step.limits,
            proxy: seen.proxy.clone(),
            egress: step.network == Network::Setup,
            transfer,
            contained: self.shared.bubblewrap.is_some(),
            wants_activity: matches!(step.scheduling, Scheduling::Watched | Scheduling::SharedCore),
            waits_for_start: step.scheduling == Scheduling::SharedCore,
        })
    }
}

/// All output leaves the sandbox through here, whole and before anything shortens it.
fn without_secrets(mut finished: StepOutput, step: &Step) -> StepOutput {
    if let Termination::ServiceNotReady { log, .. } = &mut finished.ending {
        *log = masked_text(std::mem::take(log));
    }
    let was_cut = matches!(finished.ending, Termination::Exceeded { .. } | Termination::Signalled(_));
    let stdout = (!step.prints_source).then_some(&mut finished.stdout);
    for output in stdout.into_iter().chain([&mut finished.stderr]).chain(finished.reports.values_mut()) {
        // The last word of a killed command may be most of a secret, and too short to be known as one.
        let is_in_word = |byte: &&u8| was_cut && (byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        output.truncate(output.len() - output.iter().rev().take(128).take_while(is_in_word).count());
        *output = masked(std::mem::take(output));
    }
    finished
}

fn write_input(inputs: &Path, name: &str, content: &[u8]) -> Result<()> {
    ensure!(is_inside_tree(name), "`{name}` cannot name a step's input");
    let file = inputs.join(name);
    fs::create_dir_all(file.parent().unwrap_or(inputs))?;
    let mut file = fs::File::options().write(true).create(true).truncate(true).mode(0o755).open(file)?;
    file.write_all(content).context("cannot write a step's input")
}

/// The regular files that a step left for alma, through no symlink. `None` when they are too large.
fn reports(outputs: &Path) -> Option<BTreeMap<String, Vec<u8>>> {
    let (mut reports, mut bytes) = (BTreeMap::new(), 0);
    for entry in
        walkdir::WalkDir::new(outputs).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        bytes += entry.metadata().map_or(0, |file| file.len());
        if bytes > MAX_REPORT_BYTES {
            return None;
        }
        if let (Ok(name), Ok(content)) = (entry.path().strip_prefix(outputs), fs::read(entry.path())) {
            reports.insert(name.to_string_lossy().into_owned(), content);
        }
    }
    Some(reports)
}
