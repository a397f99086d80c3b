//! A work directory and one of its task sources: what every command starts from.

mod opening;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use wreck_it_core::{AttemptRecord, Command, CommitId, Config, Problem, TaskId};
use wreck_it_host::files::{self, Lock};
use wreck_it_host::git::{Repo, Settings};
use wreck_it_host::slot::{Pool, PoolOptions, Reserved};
use wreck_it_host::{IoContext, Patterns, Secrets};
use wreck_it_store::{
    AttemptFiles, Backlog, CONSTITUTION, Choice, Inbox, Listener, Source, StateDir, config,
};

use crate::sharing::Sharing;
use crate::target::{SideBranch, Target};
use crate::{Overview, provenance};

/// Finding them takes a `git status`, but a server must notice a key that was added to `.env`.
const SECRETS_KEEP: Duration = Duration::from_secs(1);

/// Makes a listener that is given these secrets to keep out of what it sends.
pub type Herald = Arc<dyn Fn(Secrets) -> Listener + Send + Sync>;

#[derive(Clone)]
pub struct Project {
    /// Hears of all that this process records, in a run or outside one.
    pub herald: Option<Herald>,
    /// From `.wreck-it/config.toml`. A caller lays its own settings over these before a run.
    pub config: Config,
    pub(crate) work_dir: PathBuf,
    pub(crate) source: Source,
    choice: Choice,
    /// Set if the record is on the state branch.
    pub(crate) sharing: Option<Sharing>,
    /// Why the state branch could not be fetched, in which case this is how it last was.
    pub staleness: Option<Problem>,
    /// A task file can be read and edited without a repository, but has no history then.
    git: Result<(Arc<Repo>, StateDir), Problem>,
    secrets: Arc<Mutex<Option<(Instant, Secrets)>>>,
}

/// One attempt, with all that was kept of it.
pub struct AttemptView {
    pub record: AttemptRecord,
    pub files: AttemptFiles,
    /// Of the commit that landed, or of the one that was kept.
    pub diff: Option<String>,
}

impl Project {
    /// The task file's name, as the user gave it.
    pub fn source_name(&self) -> &str {
        &self.source.name
    }

    /// Whether the source was found by looking around, in place of `tasks.json`.
    pub fn source_was_discovered(&self) -> bool {
        self.source.was_discovered
    }

    pub fn work_dir(&self) -> &Path {
        &self.work_dir
    }

    /// Takes a missing task file for an empty one, which is made when tasks are added.
    pub fn allow_new_source(&mut self) {
        self.source = self.source.or_new();
        self.choice.may_be_new = true;
    }

    /// Writes a new file in the work directory, and never over an old one.
    pub fn create(&self, name: &Path, text: &str) -> Result<(), Problem> {
        let path = &files::resolve(&self.work_dir.join(name));
        files::create_dir(path.parent().unwrap_or(path))?;
        let _lock = Lock::folder_of(path)?;
        if files::occupied(path) {
            let message = format!("{} already exists, and was left as it is", name.display());
            return Err(Problem::new(message, "Name another file with --output."));
        }
        Ok(files::replace(path, text)?)
    }

    /// Fails unless the work directory is in a git repository.
    pub fn require_repository(&self) -> Result<(), Problem> {
        self.git().map(drop)
    }

    pub fn repository(&self) -> Result<Arc<Repo>, Problem> {
        Ok(Arc::clone(self.git()?.0))
    }

    /// Undoes a landing that a crash cut short. It may have left the task file itself half written.
    pub async fn repair_checkout(&self) -> Result<(), Problem> {
        Ok(self.git()?.0.recover().await?)
    }

    pub(crate) fn git(&self) -> Result<(&Arc<Repo>, &StateDir), Problem> {
        self.git.as_ref().map(|(repo, state)| (repo, state)).map_err(Problem::clone)
    }

    pub(crate) fn peek(&self) -> Result<Backlog, Problem> {
        let backlog = Backlog::peek(&self.source, self.git().ok().map(|(_, state)| state));
        backlog.map_err(|error| self.with_better_advice(error.into()))
    }

    pub fn overview(&self) -> Result<Overview, Problem> {
        Ok(Overview::of(&self.peek()?, self.runner()))
    }

    /// The work that is waiting to be merged into the current branch, if there is any.
    pub async fn side_branch(&self) -> Result<Option<SideBranch>, Problem> {
        let Ok(repo) = self.repository() else { return Ok(None) };
        let Some(branch) = repo.current_branch().await? else { return Ok(None) };
        let target = Target::new(repo, branch, None, None).await?;
        Ok(if target.is_on_side() { target.left_on_side().await? } else { None })
    }

    /// The branch that the last run landed its work on.
    pub fn last_branch(&self) -> Option<String> {
        Some(self.peek().ok()?.history().runs().last()?.setup.branch.clone())
    }

    /// Who is running this source now, if anyone.
    pub fn runner(&self) -> Option<String> {
        let lock = self.git().ok()?.1.run_lock();
        Lock::is_held(&lock).then(|| std::fs::read_to_string(lock).unwrap_or_default())
    }

    /// Has the run carry out a command or, with no run going, carries it out.
    pub async fn submit(&self, command: &Command) -> Result<(), Problem> {
        // A run must be stoppable even while its task file is broken.
        // Otherwise it is vetted here only so that a refusal leaves no state where there was none.
        let has_state = self.git().is_ok_and(|(_, state)| state.journal().exists());
        let vetted = (!command.steers_the_run() && !has_state).then(|| self.peek()).transpose()?;
        vetted.as_ref().map_or(Ok(()), |backlog| backlog.vet(command))?;
        let Ok((repo, state)) = self.git() else {
            let mut backlog = vetted.map_or_else(|| self.peek(), Ok)?;
            backlog.apply(command)?;
            return Ok(backlog.write_statuses()?);
        };
        // These leave a tracked file clean, so that the run which follows can commit its statuses.
        let is_for_next_run = matches!(
            command,
            Command::Retry { .. } | Command::Answer { .. } | Command::Note { .. }
        );
        let shows_at_once = match &self.sharing {
            Some(sharing) => sharing.has_source,
            None => !(is_for_next_run && self.source_is_tracked(repo).await?),
        };
        let mut command = command.clone();
        // It is kept in the journal.
        if let Command::Answer { text, .. } | Command::Note { text, .. } = &mut command {
            *text = self.secrets().await?.redact(text);
        }
        if !command.steers_the_run() {
            self.refuse_stale_source().await?;
        }
        let inbox = Inbox::of(state);
        let letter = inbox.send(&command)?;
        loop {
            if let Some(lock) = Lock::try_take(&state.writer_lock())?
                && letter.reply()?.is_none()
            {
                let mut backlog = Backlog::open(&self.source, state, lock)?;
                if let Some(herald) = &self.herald {
                    backlog.listen(herald(self.secrets().await?));
                }
                backlog.serve(&inbox, shows_at_once)?;
                if let Some(sharing) = &self.sharing {
                    sharing.save(&mut backlog).await?;
                }
            }
            match letter.reply()? {
                Some(reply) => return reply,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    }

    /// Where things stand, and every attempt at one task as it reads now.
    pub async fn attempts(&self, id: &TaskId) -> Result<(Overview, Vec<AttemptView>), Problem> {
        let ((repo, state), backlog) = (self.git()?, self.peek()?);
        let record = backlog.record_of(backlog.plan().find(id)?);
        let mut views = Vec::new();
        for attempt in record.current_attempts() {
            let (files, diff) = (
                state.attempt(id, attempt.id),
                provenance::diff(repo, &self.secrets().await?, attempt.commit()).await?,
            );
            views.push(AttemptView { record: attempt.clone(), files, diff });
        }
        Ok((Overview::of(&backlog, self.runner()), views))
    }

    /// What a commit changed, if git still has it.
    pub async fn diff(&self, commit: &CommitId) -> Result<Option<String>, Problem> {
        Ok(provenance::diff(self.git()?.0, &self.secrets().await?, Some(commit)).await?)
    }

    /// What must be kept out of all that is stored, shown or sent.
    pub async fn secrets(&self) -> Result<Secrets, Problem> {
        let mut known = self.secrets.lock().await;
        if let Some((_, secrets)) = known.as_ref().filter(|(at, _)| at.elapsed() < SECRETS_KEEP) {
            return Ok(secrets.clone());
        }
        let secrets = match self.git {
            Ok(_) => self.secrets_of(&self.idle_pool().await?),
            Err(_) => Secrets::gather([]),
        };
        Ok(known.insert((Instant::now(), secrets)).1.clone())
    }

    pub(crate) fn secrets_of(&self, pool: &Pool) -> Secrets {
        let secrets = pool.secrets().with("notify_webhooks", &self.config.notify_webhooks);
        secrets.with("github_token", self.config.github_token.as_slice())
    }

    /// Removes this checkout's slots. Says how many went, and how many are in use and stay.
    pub async fn clean(&self) -> Result<(usize, usize), Problem> {
        Ok(self.idle_pool().await?.clean().await?)
    }

    /// The pool, for a command that runs nothing in it.
    async fn idle_pool(&self) -> Result<Pool, Problem> {
        let (repo, _) = self.git()?;
        let branch = repo.current_branch().await?.unwrap_or_else(|| "main".to_owned());
        self.pool(&Settings::read(repo).await?, branch).await
    }

    async fn source_is_tracked(&self, repo: &Repo) -> Result<bool, Problem> {
        match repo.resolve("HEAD").await? {
            Some(head) => Ok(!tracked_files(repo, &self.source, &head)?.is_empty()),
            None => Ok(false),
        }
    }

    /// The work directory, within the repository.
    pub(crate) fn subfolder(&self) -> Result<PathBuf, Problem> {
        let inside = self.work_dir.strip_prefix(&self.git()?.0.root).map_err(std::io::Error::other);
        Ok(inside.doing("place", &self.work_dir)?.to_owned())
    }

    pub(crate) fn reserved(&self) -> Result<Reserved, Problem> {
        let (root, source) = (self.git()?.0.root.clone(), self.source.clone());
        Ok(Reserved::new(move |path| source.format.owns(&source.path, &root.join(path))))
    }

    /// What the settings protect, and what steers other runs: the constitution and each ralph's tasks.
    pub(crate) fn protected(&self) -> Result<Patterns, Problem> {
        let task_files = self.config.ralphs.iter().filter_map(|ralph| ralph.task_file.as_deref());
        let steering = task_files.chain([Path::new(CONSTITUTION)]);
        let steering =
            steering.map(|path| format!("/{}", path.strip_prefix(".").unwrap_or(path).display()));
        self.patterns(&Vec::from_iter(
            steering.chain(self.config.protect.iter().flatten().cloned()),
        ))
    }

    /// Patterns from the configuration.
    pub(crate) fn patterns(&self, patterns: &[String]) -> Result<Patterns, Problem> {
        Patterns::new(patterns, &self.subfolder()?).map_err(|problem| problem.at(config::PATH))
    }

    pub(crate) async fn pool(&self, settings: &Settings, branch: String) -> Result<Pool, Problem> {
        let options = PoolOptions {
            slots_dir: self
                .config
                .slots_dir
                .as_ref()
                .map(|dir| self.work_dir.join(files::expand_home(dir))),
            subfolder: self.subfolder()?,
            task_source: self.reserved()?,
            copy_ignored: self
                .config
                .copy_ignored
                .as_deref()
                .map(|patterns| self.patterns(patterns))
                .transpose()?,
            branch,
        };
        Ok(Pool::new(Arc::clone(self.git()?.0), settings, options).await?)
    }
}

/// Those of the source's files that `commit` has, within the repository.
pub(crate) fn tracked_files(
    repo: &Repo,
    source: &Source,
    commit: &CommitId,
) -> wreck_it_host::Result<Vec<PathBuf>> {
    let mut tracked = Vec::new();
    for file in source.format.files(&source.path) {
        if let Ok(path) = file.strip_prefix(&repo.root)
            && repo.tracks(commit, path)?
        {
            tracked.push(path.to_owned());
        }
    }
    Ok(tracked)
}
